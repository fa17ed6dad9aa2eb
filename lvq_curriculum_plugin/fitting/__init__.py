"""The five steps of a fit: read, audit, decide, train and finish."""
