"""The one reader of what users pass to a fit, an audit, a comparison or ``predict``."""
