"""The ``lvq-curriculum`` command."""
