"""A run's life: created with its event or change, claimed by a worker, and recorded after each attempt."""

from ingest.actions.runs.creating import create_change_runs, create_runs, handlers_wanting

__all__ = ["create_change_runs", "create_runs", "handlers_wanting"]
