"""What a fit can add to a model: learned scales, the likelihood and practice rows."""
