from ingest.models import audit, people

__all__ = ["audit", "people"]
