import pytest
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP

from ingest.actions import secret_key, sources
from ingest.actions.audit import Actor
from ingest.models.destinations import Destination
from ingest.models.people import User
from ingest.models.runs import Handler
from tests.harness import wire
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


def test_the_generated_key_is_rotated_lost_and_put_back(embedded):
    key_file = embedded.folder / "data/secret-key"
    embedded.add_source()
    first = key_file.read_text()
    embedded.cli("key", "rotate")
    second = key_file.read_text()
    assert second != first
    assert [path.read_text() for path in key_file.parent.glob("secret-key.*")] == [first]

    key_file.unlink()
    refused = embedded.cli("up", "--port", embedded.port, check=False)
    assert refused.returncode == 2
    assert refused.stderr.splitlines()[-1].startswith("This database's secrets were encrypted with another key.")

    # As a rotation leaves it that was killed just after its commit.
    key_file.write_text(first)
    key_file.with_suffix(".new").write_text(second)
    embedded.cli("key", "rotate")
    assert key_file.read_text() == second
    up(embedded)
    assert embedded.send("konta", pix("pix.payout.confirmed", 1)) == 200


def test_a_key_from_the_environment_is_rotated_to_a_given_one(embedded):
    embedded.env["RECIBO_SECRET_KEY"] = "the-old-key-" * 5
    embedded.add_source()
    assert "--new-key-file" in embedded.cli("key", "rotate", check=False).stderr
    embedded.cli("key", "rotate", "--new-key-file", embedded.file("key", NEW_KEY + "\n"))
    assert "another key" in embedded.cli("web", "--port", embedded.port, check=False).stderr
    embedded.env["RECIBO_SECRET_KEY"] = NEW_KEY
    embedded.start_web()
    assert embedded.send("konta", pix("pix.payout.confirmed", 1)) == 200
