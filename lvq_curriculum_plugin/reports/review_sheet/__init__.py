"""The round trip with a person who checks labels in a spreadsheet."""
