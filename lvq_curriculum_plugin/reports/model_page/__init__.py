"""A fitted model on one page, for a reviewer who does not program."""
