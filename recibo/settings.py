"""Every setting comes from the environment. `recibo` fills in the embedded servers and the key first."""

from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from django.contrib.messages import constants as messages
from django.http.request import split_domain_port
from django.utils.translation import gettext_lazy

from recibo import database_url
from recibo.environment import (
    days_or_none,
    factor,
    flag,
    networks,
    one_of,
    origin,
    positive,
    read,
    some_of,
    web_address,
    words,
)

# Recibo's own settings. docs/configuration.md describes each.

SECRET_KEY = read("RECIBO_SECRET_KEY", str)
REDIS_URL = read("REDIS_URL", str)
RECIBO_URL = read("RECIBO_URL", origin, "")
RECIBO_WEBHOOK_URL = read("RECIBO_WEBHOOK_URL", origin, "") or RECIBO_URL
RECIBO_TRUSTED_PROXIES = read("RECIBO_TRUSTED_PROXIES", networks, "")
RECIBO_HANDLERS = read("RECIBO_HANDLERS", words, "")
RECIBO_DEMO = read("RECIBO_DEMO", flag, "0")
RECIBO_TIME_ZONE = read("RECIBO_TIME_ZONE", ZoneInfo, "America/Sao_Paulo")
RECIBO_SESSION_HOURS = read("RECIBO_SESSION_HOURS", positive, "12")
RECIBO_REQUIRE_SECOND_FACTOR = read(
    "RECIBO_REQUIRE_SECOND_FACTOR", some_of("all", "support", "finance", "operator", "admin"), ""
)
RECIBO_OIDC_HAS_SECOND_FACTOR = read("RECIBO_OIDC_HAS_SECOND_FACTOR", flag, "0")
RECIBO_LOG_LEVEL = read("RECIBO_LOG_LEVEL", one_of("DEBUG", "INFO", "WARNING", "ERROR"), "WARNING")
RECIBO_TIME_SCALE = read("RECIBO_TIME_SCALE", factor, "1")

RECIBO_QUARANTINE_MB = read("RECIBO_QUARANTINE_MB", positive, "4096")
RECIBO_QUARANTINE_JUNK_MB = read("RECIBO_QUARANTINE_JUNK_MB", positive, "128")
RECIBO_QUARANTINE_DAYS = read("RECIBO_QUARANTINE_DAYS", positive, "30")
RECIBO_RETAIN_DAYS = read("RECIBO_RETAIN_DAYS", days_or_none, "")

RECIBO_CONCURRENCY = read("RECIBO_CONCURRENCY", positive, "8")
RECIBO_HANDLER_PROCESSES = read("RECIBO_HANDLER_PROCESSES", positive, str(4 * RECIBO_CONCURRENCY))
RECIBO_FORWARD_NETWORKS = read("RECIBO_FORWARD_NETWORKS", networks, "")
RECIBO_SWEEP_DAYS = read("RECIBO_SWEEP_DAYS", positive, "3")
RECIBO_SWEEP_PAGES = read("RECIBO_SWEEP_PAGES", positive, "200")

RECIBO_QUEUED_MINUTES = read("RECIBO_QUEUED_MINUTES", positive, "120")
RECIBO_PROCESSING_MINUTES = read("RECIBO_PROCESSING_MINUTES", positive, "30")
RECIBO_TRANSFER_HOURS = read("RECIBO_TRANSFER_HOURS", positive, "72")
RECIBO_HELD_MINUTES = read("RECIBO_HELD_MINUTES", positive, "60")
RECIBO_SILENT_MINUTES = read("RECIBO_SILENT_MINUTES", positive, "360")
RECIBO_REFUSED_MINUTES = read("RECIBO_REFUSED_MINUTES", positive, "5")
RECIBO_BACKLOG_MINUTES = read("RECIBO_BACKLOG_MINUTES", positive, "5")
RECIBO_FAILING_MINUTES = read("RECIBO_FAILING_MINUTES", positive, "3")
RECIBO_QUARANTINE_WARN_PERCENT = read("RECIBO_QUARANTINE_WARN_PERCENT", positive, "80")
RECIBO_ODD_EVENT_DAYS = read("RECIBO_ODD_EVENT_DAYS", positive, "7")
RECIBO_DEADLINE_HOURS = read("RECIBO_DEADLINE_HOURS", positive, "24")
RECIBO_NOTIFY = read("RECIBO_NOTIFY", str.split, "")
RECIBO_NOTIFY_QUIET_MINUTES = read("RECIBO_NOTIFY_QUIET_MINUTES", positive, "10")
RECIBO_NOTIFY_LANGUAGE = read("RECIBO_NOTIFY_LANGUAGE", one_of("en", "pt-br", "es-co"), "en")

# Storage

DATABASES: dict[str, Any] = {"default": read("DATABASE_URL", database_url.parse)}
if _direct := read("RECIBO_DIRECT_DATABASE_URL", lambda url: url and database_url.parse(url), ""):
    DATABASES["direct"] = _direct
# Added by recibo.asgi. Workers and commands fork, so they keep plain connections.
WEB_DATABASE_OPTIONS = {"pool": {"min_size": 1, "max_size": 8, "timeout": 10}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
# Sign-in throttles through the cache, and must work while Redis is away.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "recibo_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

# Pages

DEBUG = False
ROOT_URLCONF = "dashboard.urls"
EXPORT_WRITER = "dashboard.exports.writing.write"  # For the worker, which imports nothing of the dashboard.
INSTALLED_APPS = [
    "recibo",
    "ingest",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "csp",
    "django_filters",
    "django_htmx",
    "django_tables2",
    "drf_spectacular",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "dashboard.common.middleware.StaticFiles",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "dashboard.common.scoping.by_user",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "dashboard.common.middleware.preferences",
    "dashboard.common.middleware.masking",
    "dashboard.common.middleware.htmx",
    "dashboard.common.submissions.Submissions",
    "dashboard.common.middleware.ActionErrors",
]

PACKAGE = Path(__file__).resolve().parents[1] / "dashboard"
# A wheel holds templates/ and static/ inside the package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "dashboard.common.navigation.context",
            ],
            "builtins": ["django.templatetags.i18n", "django.templatetags.static", "dashboard.common.tags"],
            "libraries": {
                "attention": "dashboard.attention.tags",
                "journal": "dashboard.journal.tags",
                "lists": "dashboard.common.list_tags",
                "lookups": "dashboard.lookups.tags",
                "payments": "dashboard.payments.tags",
                "reprocessings": "dashboard.reprocessings.tags",
            },
        },
    }
]
FORM_RENDERER = "dashboard.common.widgets.Renderer"
CSRF_FAILURE_VIEW = "dashboard.common.errors.stale_form"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
MESSAGE_TAGS = {messages.SUCCESS: "ok", messages.WARNING: "warn", messages.ERROR: "bad"}
FILTERS_EMPTY_CHOICE_LABEL = gettext_lazy("Any")
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

TIME_ZONE = "UTC"
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("pt-br", "Português (Brasil)"), ("es-co", "Español (Colombia)")]
# Installing compiles the catalogs. Even for a checkout, the results lie among the installed packages.
LOCALE_PATHS = [str(distribution("recibo").locate_file("dashboard/locale"))]

# Transport

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if RECIBO_URL:
    ALLOWED_HOSTS.append(split_domain_port(urlsplit(RECIBO_URL).netloc)[0])
    CSRF_TRUSTED_ORIGINS = [RECIBO_URL]
if RECIBO_URL.startswith("https:"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^metrics$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "connect-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

# Sign-in

AUTH_USER_MODEL = "ingest.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "/"
SESSION_COOKIE_AGE = RECIBO_SESSION_HOURS * 3600
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_ADAPTER = "dashboard.accounts.sign_in.Accounts"
ACCOUNT_FORMS = {"login": "dashboard.accounts.sign_in.SignInForm"}
ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
MFA_ADAPTER = "dashboard.accounts.sign_in.SecondFactors"
MFA_FORMS = {
    "authenticate": "dashboard.accounts.sign_in.CodeForm",
    "reauthenticate": "dashboard.accounts.sign_in.ConfirmingCodeForm",
}
MFA_TOTP_ISSUER = "Recibo"
MFA_TOTP_TOLERANCE = 1
SOCIALACCOUNT_ADAPTER = "dashboard.accounts.sign_in.OpenIdConnect"
OIDC_FORM_TARGETS = []
if issuer := read("RECIBO_OIDC_ISSUER", web_address, ""):
    OIDC_FORM_TARGETS = ["https:", urlsplit(issuer)._replace(path="").geturl()]
    SOCIALACCOUNT_PROVIDERS = {
        "openid_connect": {
            "OAUTH_PKCE_ENABLED": True,
            "APP": {
                "provider_id": "oidc",
                "name": read("RECIBO_OIDC_NAME", str, "OpenID Connect"),
                "client_id": read("RECIBO_OIDC_CLIENT_ID", str),
                "secret": read("RECIBO_OIDC_CLIENT_SECRET", str),
                "settings": {"server_url": issuer},
            },
        }
    }

# API. Tokens are checked by dashboard.common.access.requires_token, before the framework sees the request.

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_PERMISSION_CLASSES": [],
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "dashboard.api.negotiation.OneFormat",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Recibo",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": [],
    "SECURITY": [{"token": []}],
    "APPEND_COMPONENTS": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    "POSTPROCESSING_HOOKS": [],
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"recibo": {"()": "recibo.logs.Formatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "recibo"}},
    "loggers": {
        "django": {"handlers": [], "level": "NOTSET"},
        # Below WARNING, httpx logs a destination's whole URL, which may hold a token.
        **{name: {"level": "WARNING"} for name in ("httpx", "httpcore", "rq")},
    },
    "root": {"handlers": ["stderr"], "level": RECIBO_LOG_LEVEL},
}
