"""What a provider must define, and how it reads fields. The providers themselves are in `ingest.providers`."""
