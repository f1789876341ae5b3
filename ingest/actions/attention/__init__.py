"""What needs a person: `kinds` finds the causes, `checking` keeps items for them, and `triage` acts on those."""

from ingest.actions.attention.checking import check

__all__ = ["check"]
