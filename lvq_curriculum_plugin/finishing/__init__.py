"""From the last state of the loop to the fitted attributes."""
