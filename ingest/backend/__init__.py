"""Django's PostgreSQL backend, which also keeps every statement within the present scope."""
