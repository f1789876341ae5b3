"""Who must have an authenticator app."""

from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.http import HttpRequest

from ingest.models.people import User

THROUGH_OIDC = "through_oidc"  # In the session.


def is_required(request: HttpRequest, user: User) -> bool:
    if not {"all", user.role} & set(settings.RECIBO_REQUIRE_SECOND_FACTOR):
        return False
    return not (settings.RECIBO_OIDC_HAS_SECOND_FACTOR and request.session.get(THROUGH_OIDC))


def is_missing(request: HttpRequest, user: User) -> bool:
    return is_required(request, user) and not is_mfa_enabled(user)
