"""Asks providers' APIs about single payments, and sweeps their lists for what no webhook told."""
