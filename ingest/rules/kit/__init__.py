"""The checks behind `ingest.testing.check_provider`."""
