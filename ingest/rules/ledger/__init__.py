"""Reads a ledger file, as an ERP or a spreadsheet saved it, into rows of id, amount, currency and day."""
