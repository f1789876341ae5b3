import subprocess
import sys

import pytest

from ingest.models.runs import Handler
from tests.db.dashboard.routes import token_client_of
from tests.histories import make_source, mono, pix, receive


@pytest.fixture
def api(db):
    return token_client_of("operator")


@pytest.mark.long
def test_the_real_server_keeps_to_its_schema(installation):
    Handler.objects.create(name="all", patterns=["*"], retries=0, timeout=1)
    receive(make_source(), pix("pix.charge.paid"), pix("pix.payout.returned", 2), pix("pix.infraction.created"), b"[")
    receive(make_source("mono", "mono"), mono("bank_transfer_approved"))
    installation.start_web()
    options = {
        "--header": f"Authorization: Bearer {installation.token}",
        "--checks": "all",
        # A schema cannot say which sources exist, or which cursors were given out.
        "--exclude-checks": "positive_data_acceptance",
        "--phases": "examples,coverage,fuzzing",
        "--max-examples": "25",
        "--seed": "1",
        "--suppress-health-check": "all",
        "--request-timeout": "120",
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{installation.url}/api/v1/schema"]
    done = subprocess.run(
        command + [word for option in options.items() for word in option],
        cwd=installation.folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    schema = installation.get("/api/v1/schema").json()
    assert f"Tested: {sum(map(len, schema['paths'].values()))}" in done.stdout
