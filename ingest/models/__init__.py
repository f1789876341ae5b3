from ingest.models.people import Role, User

__all__ = ["Role", "User"]
