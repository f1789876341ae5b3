"""What Recibo is measured against. It runs in processes of its own, on the same PostgreSQL and Redis."""

STRIPE_ENDPOINT = "00000000-0000-4000-8000-000000000001"
