import pytest
from django.core.management import call_command

from ingest.actions.errors import ActionError
from ingest.models.reprocessings import Reprocessing
from tests.histories import make_source
from tests.runs import fail_payouts, make_handler


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--status", "failed"], "Give a reason"),
        (["--status", "failed", "--reason", "x", "--handler", "credti"], "no handler with this name"),
        (["--status", "failed", "--reason", "x", "--source", "pxi"], "no source with this name"),
        (["--status", "failed", "--reason", "x", "--handler", ""], "--handler is empty"),
        (["--status", "failed", "--reason", "x", "--since", "last night"], "2026-12-31"),
        (["--status", "failed", "--reason", "x", "--rate", "0"], "rate must be"),
        (["--resume", "1", "--handler", "credit"], "cannot change"),
        (["--cancel", "9" * 30], "no reprocessing"),
    ],
)
def test_a_mistake_is_named_and_selects_nothing(db, words, message):
    make_handler()
    fail_payouts(make_source(), 1)
    with pytest.raises(ActionError, match=message):
        call_command("reprocess", *words)
    assert not Reprocessing.objects.exists()
