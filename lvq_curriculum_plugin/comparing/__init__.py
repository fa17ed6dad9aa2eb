"""Evidence on whether, and why, a curriculum helped."""
