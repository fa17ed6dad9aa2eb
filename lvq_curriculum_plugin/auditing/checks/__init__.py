"""What a few checked rows teach about all the others."""
