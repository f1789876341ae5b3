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
from tests.harness.newcomer import up
from tests.histories import pix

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


def test_the_generated_key_is_rotated_lost_and_put_back(newcomer):
    key_file = newcomer.folder / "data/secret-key"
    newcomer.add_source()
    first = key_file.read_text()
    newcomer.cli("key", "rotate")
    second = key_file.read_text()
    assert second != first
    assert [path.read_text() for path in key_file.parent.glob("secret-key.*")] == [first]

    key_file.unlink()
    refused = newcomer.cli("up", "--port", newcomer.port, check=False)
    assert refused.returncode == 2
    assert refused.stderr.splitlines()[-1].startswith("This database's secrets were encrypted with another key.")

    # As a rotation leaves it that was killed just after its commit.
    key_file.write_text(first)
    key_file.with_suffix(".new").write_text(second)
    newcomer.cli("key", "rotate")
    assert key_file.read_text() == second
    up(newcomer)
    assert newcomer.send("konta", pix("pix.payout.confirmed", 1)) == 200


def test_a_key_from_the_environment_is_rotated_to_a_given_one(newcomer):
    newcomer.env["RECIBO_SECRET_KEY"] = "the-old-key-" * 5
    newcomer.add_source()
    assert "--new-key-file" in newcomer.cli("key", "rotate", check=False).stderr
    newcomer.cli("key", "rotate", "--new-key-file", newcomer.file("key", NEW_KEY + "\n"))
    assert "another key" in newcomer.cli("web", "--port", newcomer.port, check=False).stderr
    newcomer.env["RECIBO_SECRET_KEY"] = NEW_KEY
    newcomer.start_web()
    assert newcomer.send("konta", pix("pix.payout.confirmed", 1)) == 200
