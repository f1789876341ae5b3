"""The ASGI app in front of Django that receives deliveries. It uses neither Django's request handling nor Redis."""

from ingest.endpoint.app import Endpoint

__all__ = ["Endpoint"]
