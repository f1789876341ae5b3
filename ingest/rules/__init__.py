"""Plain Python: no Django, no I/O and no clock."""
