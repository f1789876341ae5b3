"""The web process: the webhook endpoint, in front of Django."""

import os

from django.conf import settings
from django.core.asgi import get_asgi_application
from granian.utils.proxies import wrap_asgi_with_proxy_headers

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "recibo.settings")
settings.DATABASES["default"]["OPTIONS"].update(settings.WEB_DATABASE_OPTIONS)
dashboard = wrap_asgi_with_proxy_headers(get_asgi_application(), [str(n) for n in settings.RECIBO_TRUSTED_PROXIES])

from ingest.endpoint import Endpoint  # noqa: E402
from ingest.worker import watchdog  # noqa: E402  These need the models, which Django has only now loaded.

application = Endpoint(dashboard)
watchdog.start()
