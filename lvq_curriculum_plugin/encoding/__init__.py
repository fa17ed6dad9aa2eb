"""From a table as it comes to scaled numbers, and back. There is no model here."""
