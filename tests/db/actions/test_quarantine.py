from datetime import timedelta

import pytest
from django.db.models import Count, Sum
from django.utils import timezone

from ingest.actions import quarantine, recovery, sources
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.audit import AuditEntry
from ingest.rules.verification import Allowance
from tests import jobs
from tests.db.dashboard.routes import client_of

LARGE = b"x" * 300_000  # Three fit in a MiB.
JUNK = {"headers": {"X-MinhaKonta-Signature": None}}
FORGED = {"secret": "other"}
DAY = 86_400


@pytest.fixture(autouse=True)
def small(settings):
    settings.RECIBO_QUARANTINE_MB = settings.RECIBO_QUARANTINE_JUNK_MB = 1


def books(source):
    """Kept and dropped, by allowance, having checked the accounts against the deliveries."""
    held = quarantine.held(source).order_by().values_list("allowance").annotate(Count("id"), Sum("charge"))
    usage = quarantine.usage(source)
    assert {(part.allowance, part.deliveries, part.used) for part in usage if part.deliveries or part.used} == set(held)
    assert all(part.used <= part.limit for part in usage)
    return {part.allowance: (part.deliveries, part.dropped) for part in usage}


def test_a_flood_is_counted_and_takes_nobody_elses_room(door):
    konta, other = door.add_source(), door.add_source("other")
    door.send(konta, b"the earliest", **JUNK)
    flood = [door.signed(konta, LARGE, **JUNK) for _ in range(20)]
    assert door.run(*flood, door.signed(konta, LARGE)) == [401] * 20 + [200]
    assert door.send(konta, LARGE, **FORGED) == door.send(konta, LARGE, age=900) == door.send(other, LARGE, **JUNK)
    assert (books(konta), books(other)) == (
        {"junk": (4, 17), "well_formed": (1, 0), "authentic": (1, 0)},
        {"junk": (1, 0)},
    )
    assert bytes(quarantine.held(konta)[0].body) == b"the earliest"
    assert konta.tallies.filter(verdict="missing").aggregate(n=Sum("deliveries"), lost=Sum("dropped")) == {
        "n": 21,
        "lost": 17,
    }
    assert "Dropped for lack of room: 17" in client_of("support").get(f"/sources/{konta.pk}/").text


def test_forgeries_take_no_room_from_what_has_a_right_signature(door):
    konta = door.add_source()
    door.run(*(door.signed(konta, LARGE, **FORGED) for _ in range(5)))
    assert door.send(konta, LARGE, age=900) == 401
    assert books(konta) == {"well_formed": (3, 2), "authentic": (1, 0)}
    quarantine.discard(Actor.cli(), konta, Allowance.WELL_FORMED, "A flood", timezone.now())
    quarantine.expire(timezone.now())
    assert [one.verdict for one in quarantine.held(konta)] == ["stale"]


def test_headers_take_room_too(door):
    konta = door.add_source()
    door.run(*(door.signed(konta, b"", headers={"X-Padding": LARGE.decode()}, **FORGED) for _ in range(5)))
    assert books(konta) == {"well_formed": (3, 2)}


def test_expiry_gives_room_back_and_spares_what_was_verified_or_is_being_recovered(door, monkeypatch):
    monkeypatch.setattr(quarantine, "BATCH", 1)
    konta, now = door.add_source(), timezone.now()
    door.ago = 31 * DAY
    for options in ({}, {"secret": "late"}, FORGED, JUNK):
        door.send(konta, LARGE, **options)
    door.ago = 29 * DAY
    door.send(konta, LARGE, **FORGED)

    sources.add_secret(Actor.cli(), konta, "late")
    recovery.start(Actor.cli(), konta, now)
    assert not quarantine.expire(now) and konta.deliveries.count() == 5
    jobs.advance("recovery", now)
    while quarantine.expire(now):
        pass
    assert sorted(konta.deliveries.values_list("verdict", flat=True)) == ["mismatch", "verified", "verified"]
    door.run(*(door.signed(konta, LARGE, **FORGED) for _ in range(3)))
    assert books(konta) == {"junk": (0, 0), "well_formed": (3, 1)}


def test_discarding_empties_one_allowance_of_what_it_held_then(door):
    konta = door.add_source()
    door.run(door.signed(konta, b"1", **JUNK), door.signed(konta, b"2", **FORGED), door.signed(konta, b"3"))
    with pytest.raises(ActionError, match="reason"):
        quarantine.discard(Actor.cli(), konta, Allowance.JUNK, " ", timezone.now())
    client_of("admin").post(f"/sources/{konta.pk}/discard/junk/", {"reason": "A scanner"})
    door.send(konta, b"4", **JUNK)
    quarantine.expire(timezone.now() + timedelta(seconds=1))
    assert sorted(map(bytes, konta.deliveries.values_list("body", flat=True))) == [b"2", b"3", b"4"]
    assert books(konta) == {"junk": (1, 0), "well_formed": (1, 0)}
    assert konta.tallies.aggregate(n=Sum("deliveries"), lost=Sum("dropped")) == {"n": 3, "lost": 1}
    assert not any(part.discarding for part in quarantine.usage(konta))
    assert AuditEntry.objects.get(action="quarantine.discard").reason == "A scanner"
