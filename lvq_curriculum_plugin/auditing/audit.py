"""``Audit``: which labels to check, as a table, a page and a summary."""

from .ledger import Ledger


class Audit(Ledger):
    """Which labels are probably wrong. Printed, it says so in words."""
