"""A fitted classifier as a program that runs without it: ONNX, or JAX's own."""
