"""Every setting comes from the environment. `recibo` fills in the embedded servers and the key first."""

import os

import dj_database_url

SECRET_KEY = os.environ["RECIBO_SECRET_KEY"]
DATABASES = {"default": dj_database_url.parse(os.environ["DATABASE_URL"])}
REDIS_URL = os.environ["REDIS_URL"]

INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.postgres", "ingest", "dashboard"]
AUTH_USER_MODEL = "ingest.User"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
