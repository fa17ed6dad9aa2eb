"""Teachers, and what they make of each label. There is no model or loop here."""
