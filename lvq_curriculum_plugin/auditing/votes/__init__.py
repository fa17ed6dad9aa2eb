"""What the votes of several raters say of each row, and of each rater."""
