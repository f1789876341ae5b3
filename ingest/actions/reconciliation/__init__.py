"""Compares a ledger file with payments. `advance` is the workers' step."""

from ingest.actions.reconciliation.uploads import advance

__all__ = ["advance"]
