import psycopg
import pytest
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from allauth.mfa.utils import decrypt
from django.utils import timezone

from ingest.actions import secret_key, sources
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.audit import AuditEntry
from ingest.models.destinations import Destination
from ingest.models.people import User
from ingest.models.runs import Handler
from ingest.models.sources import Source
from recibo.embedded.servers import database_url
from tests.harness import wire
from tests.harness.environment import DATABASE, FOLDER

ACTOR = Actor.cli()
NEW_KEY = "a-new-key-" * 6
TOTP_SECRET = "JBSWY3DPEHPK3PXP"


@pytest.fixture
def recovery_codes(db):
    """Stores a secret of each kind."""
    secret_key.require_right_key()
    sources.add_source(ACTOR, "konta", "minhakonta", wire.SECRET)
    handler = Handler.objects.create(name="erp", patterns=["*"], retries=1, timeout=1)
    Destination.objects.create(handler=handler, url="https://erp.example.com/", secret="whsec_c2lnbmluZw==")
    user = User.objects.create(username="support")
    TOTP.activate(user, TOTP_SECRET)
    return RecoveryCodes.activate(user).get_unused_codes()


def test_after_a_rotation_every_secret_reads_with_the_new_key_and_the_old_is_refused(recovery_codes, settings):
    secret_key.rotate(ACTOR, NEW_KEY)
    with pytest.raises(ActionError, match="encrypted with another key"):
        secret_key.require_right_key()
    settings.SECRET_KEY = NEW_KEY
    secret_key.require_right_key()
    assert list(Source.objects.get().active_secrets().values()) == [wire.SECRET]
    assert Destination.objects.get().secret == "whsec_c2lnbmluZw=="
    assert decrypt(Authenticator.objects.get(type="totp").data["secret"]) == TOTP_SECRET
    assert Authenticator.objects.get(type="recovery_codes").wrap().get_unused_codes() == recovery_codes
    assert AuditEntry.objects.latest("id").action == "key.rotate"


def test_a_rotation_refuses_a_short_key_and_a_running_installation(recovery_codes):
    with pytest.raises(ActionError, match="at least 50 characters"):
        secret_key.rotate(ACTOR, "short")
    with psycopg.connect(database_url(FOLDER, DATABASE)), pytest.raises(ActionError, match="still running"):
        secret_key.rotate(ACTOR, NEW_KEY)
    secret_key.require_right_key()


def test_only_a_lost_key_can_be_reset_and_that_gives_up_the_secrets(recovery_codes, settings):
    with pytest.raises(ActionError, match="not lost"):
        secret_key.reset(ACTOR, "Lost", timezone.now())
    settings.SECRET_KEY = NEW_KEY
    secret_key.reset(ACTOR, "Lost", timezone.now())
    secret_key.require_right_key()
    assert Source.objects.get().active_secrets() == {}
    assert not Authenticator.objects.exists()
    assert Destination.objects.get().secret != "whsec_c2lnbmluZw=="
    assert Destination.objects.get().url == secret_key.LOST_URL
    assert Handler.objects.get().paused_at
