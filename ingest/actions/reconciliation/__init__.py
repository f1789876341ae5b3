"""Compares a ledger file with payments."""
