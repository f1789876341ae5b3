"""Rerunning a selection of runs: `selecting` freezes it, `control` starts and stops it, `scheduling` feeds it."""
