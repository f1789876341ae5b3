"""Handlers that post events to a destination over HTTP."""
