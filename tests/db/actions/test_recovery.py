from concurrent.futures import ThreadPoolExecutor
from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.models import Sum
from django.utils import timezone

from ingest.actions import attention, inbox, quarantine, recovery, sources
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.attention import LastCheck
from ingest.models.audit import AuditEntry
from ingest.models.deliveries import Recovery, Unread
from ingest.models.runs import Handler, Run
from tests.db.dashboard.routes import client_of
from tests.histories import mono, pix

RIGHT = "the-right-secret"


@pytest.fixture
def night(door, monkeypatch):
    """Nine hours ago the provider began to sign with a secret that the source lacks. Each Event-Id tells its story."""
    monkeypatch.setattr(recovery, "BATCH", 2)
    Handler.objects.create(name="credit", patterns=["*"], retries=0, timeout=1)
    konta = door.add_source()
    for door.ago, number, event_id, options in [
        *((hours * 3600, 1, "retried", {}) for hours in (9, 8, 7)),
        (3600, 2, "got-through-later", {}),
        (3600, 3, "late", {"age": 900}),
        (3600, 4, "forged", {"secret": "guess"}),
        (3600, 5, "unsigned", {"headers": {"X-MinhaKonta-Signature": "unsigned"}}),
        (3600, 6, "=1+1", {"secret": "guess"}),
    ]:
        assert (
            door.send(konta, pix("pix.charge.paid", number), event_id=event_id, **{"secret": RIGHT, **options}) == 401
        )
    door.ago = 0
    assert door.send(konta, pix("pix.charge.paid", 2), event_id="got-through-later") == 200
    return konta


def reverify(*words):
    call_command("reverify", *words, stdout=(said := StringIO()))
    inbox.read_unread(timezone.now())
    return said.getvalue()


def verdicts(source):
    return list(source.deliveries.order_by("id").values_list("first_verdict", "verdict"))


def events(source):
    return sorted(source.events.values_list("provider_event_id", flat=True))


def exported(source):
    answer = client_of("operator").post(f"/sources/{source.pk}/event-ids/")
    return answer.getvalue().decode("utf-8-sig").split()


def test_genuine_deliveries_become_events_once_and_forgeries_stay_out(night):
    before = verdicts(night)
    assert "0 were recovered" in reverify("konta")
    assert exported(night) == ["Event-Id", "forged", "late", "retried", "unsigned"]

    sources.add_secret(Actor.cli(), night, RIGHT)
    preview = reverify("konta", "--dry-run")
    assert all(part in preview for part in ("Checked 8", "4 would be recovered", "1 are stale", "3 are still refused"))
    assert verdicts(night) == before and Recovery.objects.count() == 1

    assert "4 were recovered" in reverify("konta")
    assert "0 were recovered" in reverify("konta")
    assert events(night) == ["got-through-later", "retried"] and Run.objects.count() == 2
    assert verdicts(night) == [*[("mismatch", "verified")] * 4, ("mismatch", "stale"), *before[5:]]
    assert night.events.get(provider_event_id="retried").received_at == night.deliveries.earliest("id").received_at
    assert exported(night) == ["Event-Id", "forged", "late", "unsigned"]
    tallies = dict(night.tallies.values_list("verdict").annotate(Sum("deliveries")))
    assert tallies == {"verified": 5, "stale": 1, "mismatch": 2, "unsigned": 1}
    assert sum(part.deliveries for part in quarantine.usage(night)) == 4
    assert AuditEntry.objects.filter(action="recovery.start").count() == 3


def test_stale_ones_are_accepted_with_a_reason_and_nothing_else_is(night):
    sources.add_secret(Actor.cli(), night, RIGHT)
    with pytest.raises(ActionError, match="reason"):
        reverify("konta", "--accept-stale")
    assert "1 stale ones would be accepted" in reverify("konta", "--accept-stale", "--dry-run")
    assert "1 stale ones were accepted" in reverify("konta", "--accept-stale", "--reason", "Our clock was off")
    assert events(night) == ["got-through-later", "late", "retried"]
    assert verdicts(night)[4] == ("mismatch", "verified")
    assert AuditEntry.objects.get(action="recovery.accept_stale").reason == "Our clock was off"
    for refused in quarantine.held(night):
        with pytest.raises(ActionError, match="Only a stale delivery"):
            recovery.accept_stale(Actor.cli(), refused, "Please", timezone.now())
    assert quarantine.held(night).count() == 3


def test_a_stale_delivery_of_a_retired_secret_cannot_be_accepted(door):
    source = door.add_source("mono", "mono")
    door.send(source, mono("account_credited"), age=900)
    sources.add_secret(Actor.cli(), source, RIGHT)
    sources.retire_secret(Actor.cli(), source.secrets.earliest("id"), timezone.now())
    with pytest.raises(ActionError, match="active secret"):
        recovery.accept_stale(Actor.cli(), source.deliveries.get(), "Please", timezone.now())
    assert "0 stale ones were accepted" in reverify("mono", "--accept-stale", "--reason", "Please")


def test_a_corrected_allow_list_recovers_what_it_blocked(door):
    source = door.add_source("mono", "mono")
    sources.configure(Actor.cli(), source, "UTC", 300, ["203.0.113.1"])
    for peer in ("192.0.2.1", "198.51.100.1"):
        door.send(source, mono("account_credited"), peer=peer)
    sources.configure(Actor.cli(), source, "UTC", 300, ["192.0.2.0/24"])
    reverify("mono")
    assert verdicts(source) == [("blocked", "verified"), ("", "blocked")]


def test_recoveries_at_once_recover_each_delivery_once(night):
    sources.add_secret(Actor.cli(), night, RIGHT)
    started = [recovery.start(Actor.cli(), night, timezone.now()) for _ in range(3)]

    def finish(one):
        try:
            while recovery.step(one, timezone.now()):
                pass
            return one.recovered
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        assert sum(pool.map(finish, started)) == 4
    assert Unread.objects.count() == 5
    assert sum(part.deliveries for part in quarantine.usage(night)) == 4


def test_the_overview_does_not_call_a_source_healthy_while_genuine_deliveries_wait(night):
    reader = client_of("support")

    def badge():
        LastCheck.objects.all().delete()  # Else the next check would come too soon.
        attention.check(timezone.now())
        [line] = reader.get("/").context["traffic"].sources
        return line.badge

    assert "Deliveries to recover" not in badge()
    sources.add_secret(Actor.system(), night, RIGHT)
    assert "Deliveries to recover" in badge()
    reverify(night.name)
    assert "Healthy" in badge()
