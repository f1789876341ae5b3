"""Whose data is erased or exported, and when. `ingest.actions.erasers` does the erasing."""
