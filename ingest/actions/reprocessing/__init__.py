"""Rerunning a frozen selection of runs: `selecting` freezes it, `steering` starts and stops it, `advance` feeds it."""

from ingest.actions.reprocessing.scheduling import advance

__all__ = ["advance"]
