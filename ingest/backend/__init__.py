"""Django's PostgreSQL backend, extended for scopes, for poolers, and for migrations that stop nothing."""
