"""The parts of ``small_mammals.py``: the protocol, the CNN, the runs, the findings."""
