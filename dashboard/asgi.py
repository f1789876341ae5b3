"""The web process: the webhook endpoint, in front of Django."""

import os

from django.conf import settings
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
settings.DATABASES["default"]["OPTIONS"].update(settings.WEB_DATABASE_OPTIONS)
application = get_asgi_application()
