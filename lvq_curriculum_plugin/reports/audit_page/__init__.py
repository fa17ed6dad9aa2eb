"""An audit in words, as a plot and as a page."""
