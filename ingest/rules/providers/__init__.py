"""What a provider must define, and how one is found and run. Providers import it all from `ingest.providers`."""
