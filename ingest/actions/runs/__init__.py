"""A run's life: created with its event, claimed by a worker, and recorded after each attempt."""

from ingest.actions.runs.creating import create_runs

__all__ = ["create_runs"]
