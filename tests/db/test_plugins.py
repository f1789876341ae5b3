"""Tokens, options, and what a provider's faults cost."""

import json
import time
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from ingest.actions import deliveries, inbox, rebuilding, recovery, secret_key, sources
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.source_options import set_options
from ingest.models.deliveries import Delivery, SetAside, Tally, Unread
from ingest.models.payments import Payment
from ingest.models.sources import Source
from ingest.providers import PROVIDERS, Kind, Option, State
from ingest.rules.providers import isolation
from recibo.management import doctor_checks
from tests import plugins
from tests.clock import Clock
from tests.db.dashboard.routes import client_of
from tests.histories import deliver, make_source, pix, rebuild, receive

ACTOR = Actor.cli()
TOKEN, OTHER = "right+token/0123456789", "another-token-0123456789"
PAID = {"kind": "payout.paid", "id": "t1", "ref": "order-1", "amount": "12.50"}


@pytest.fixture(autouse=True)
def moody(monkeypatch):
    """Installed, and running in this process."""
    monkeypatch.setitem(PROVIDERS, "moody", provider := plugins.Moody())
    return provider


@pytest.fixture
def isolated(moody, tmp_path, monkeypatch):
    """As a real plug-in, with little time. Calling it mends the plug-in."""

    def end_children():
        for child in [child for children in isolation._idle.values() for child in children]:
            child.end()
        isolation._idle.clear()

    def mend():
        monkeypatch.setenv("MOODY_IS_MENDED", "1")
        end_children()

    plugins.install(tmp_path, moody="tests.plugins:Moody")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(isolation, "SECONDS", 1)
    moody.isolated = True
    yield mend
    end_children()


def post(door, url, body=PAID, **headers):
    message = {"type": "http.request", "body": json.dumps(body).encode()}
    return door.request(url, {name.replace("_", "-"): value for name, value in headers.items()}, [message])


def read_all():
    while inbox.read_unread(timezone.now()):
        pass


def recover(source):
    started = recovery.start(ACTOR, source, timezone.now())
    while recovery.step(started, timezone.now()):
        pass
    read_all()
    return started.recovered


def test_a_token_passes_and_is_stored_and_shown_nowhere(door, caplog):
    door.add_source("konta")
    source = door.add_source("lima", "moody", TOKEN)
    requests = [
        post(door, f"{source.path}?key={TOKEN}&cpf=52998224725", x_original_uri=f"{source.path}?key={TOKEN}"),
        post(door, f"{source.path}/hook", authorization=f"Bearer {TOKEN}", x_copy=f"Bearer {TOKEN}"),
        post(door, f"{source.path}?KEY={OTHER}"),
        post(door, source.path, access_token=OTHER),
        post(door, f"/webhooks/konta?hmac={OTHER}", asaas_access_token=OTHER, authorization=OTHER),
        post(door, f"{source.path}/other?key={TOKEN}"),
        post(door, "/webhooks/konta/hook"),
    ]
    assert door.run(*requests) == [200, 200, 401, 401, 401, 404, 404]
    support = client_of("support")
    pages = [support.get(f"/deliveries/{pk}/").text for pk in Delivery.objects.values_list("pk", flat=True)]
    everything = f"{list(Delivery.objects.values())} {pages} {caplog.text}"
    assert len(pages) == 5 and not [text for text in ("0123456789", "52998224725") if text in everything]
    assert "digest-of-token" not in str(pages)


def test_a_stored_digest_is_no_token_and_differs_by_source(door):
    one, other = door.add_source("one", "moody", TOKEN), door.add_source("other", "moody", TOKEN)
    door.run(post(door, f"{one.path}?key={TOKEN}"), post(door, f"{other.path}?key={TOKEN}"))
    digest, others = (source.deliveries.get().headers["?key"] for source in (one, other))
    assert digest != others
    assert door.run(post(door, f"{one.path}?key={digest}"), post(door, one.path, **{"?key": digest})) == [401, 401]


def test_a_refused_token_is_diagnosed_and_recovered_after_the_key_is_rotated(door, settings, monkeypatch):
    secret_key.require_right_key()
    source = door.add_source("lima", "moody", OTHER)
    door.add_source("elsewhere", "moody", TOKEN)
    assert door.run(post(door, f"{source.path}?key={TOKEN}"), post(door, f"{source.path}?key=forged")) == [401, 401]
    monkeypatch.setattr(secret_key, "_require_alone", lambda: None)
    secret_key.rotate(ACTOR, new_key := "a-new-key-" * 6)
    settings.SECRET_KEY = new_key
    causes = [finding.cause for one in Delivery.objects.order_by("id") for finding in deliveries.diagnose(one)]
    assert causes == ["other_source", "unknown"]
    sources.add_secret(ACTOR, source, TOKEN)
    assert (recover(source), Payment.objects.get().external_id) == (1, "order-1")


def test_a_source_with_no_secret_takes_no_token(door):
    source = door.add_source("lima", "moody", None)
    assert door.run(post(door, f"{source.path}?key="), post(door, source.path, authorization="Bearer ")) == [401, 401]


def test_a_built_in_provider_that_raises_in_verify_costs_that_delivery_and_logs_no_secret(door, caplog):
    source = door.add_source("lima", "moody", TOKEN)
    url = f"{source.path}?key={TOKEN}"
    assert door.run(post(door, url, PAID | {"verify": "raise"}), post(door, url)) == [503, 200]
    assert "in no mood" in caplog.text and TOKEN not in caplog.text
    kept = Delivery.objects.get(verdict="error")
    assert "failed or hung" in client_of("support").get(f"/deliveries/{kept.pk}/").text
    assert "unchecked" in Clock(timezone.now()).check()


@pytest.mark.slow
def test_a_plug_in_that_hangs_or_dies_in_verify_costs_only_that_delivery(door, isolated):
    door.add_source("konta")
    source, answered = door.add_source("lima", "moody", TOKEN), []

    async def noted(request):
        answered.append(await request)

    url = f"{source.path}?key={TOKEN}"
    hanging = [post(door, url, PAID | {"id": mood, "verify": mood}) for mood in ("spin", "sleep")]
    door.run(*map(noted, [*hanging, door.signed(Source.objects.get(name="konta"), pix("pix.charge.paid"))]))
    assert answered == [200, 503, 503]
    assert door.run(post(door, url, PAID | {"id": "die", "verify": "die"}), post(door, url)) == [503, 200]
    isolated()
    assert (recover(source), source.payments.count()) == (3, 4)


@pytest.mark.slow
def test_a_plug_in_that_fails_in_reading_costs_only_that_delivery(db, isolated):
    clock = Clock(timezone.now())
    source = clock.add_source("lima", "moody", silent_minutes=0)
    moods = [{"describe": "spin"}, {"split": "raise"}, {"describe": "raise"}, {}]
    hung, *_ = [deliver(source, PAID | {"id": number, "ref": number} | mood) for number, mood in enumerate(moods)]
    assert (inbox.read_unread(clock.now, isolated=False), inbox.read_unread(clock.now)) == (0, 1)
    read_all()
    assert sorted(SetAside.objects.values_list("obstacle", flat=True)) == ["overran", "raised"]
    assert (source.payments.count(), clock.check()) == (1, ["problem", "set_aside"])

    isolated()
    operator = client_of("operator")
    assert "Read it again" in operator.get(f"/deliveries/{hung.pk}/").text
    for _twice in range(2):
        operator.post(f"/deliveries/{hung.pk}/read/")
    read_all()
    assert source.payments.count() == 2
    rebuild(source)
    read_all()
    assert (source.payments.count(), clock.check(), Tally.objects.get().deliveries) == (4, [], 4)


def test_a_source_whose_provider_is_gone_answers_503_keeps_its_pages_and_its_books(door, monkeypatch):
    source = door.add_source("lima", "moody", TOKEN)
    door.run(post(door, source.path))
    [event] = receive(source, PAID)
    waiting = deliver(source, PAID | {"id": "t2"})
    monkeypatch.delitem(PROVIDERS, "moody")
    door.reopen()
    assert door.run(post(door, f"{source.path}?key={TOKEN}")) == [503]
    read_all()
    assert (Unread.objects.get().pk, Delivery.objects.count()) == (waiting.pk, 3)
    with pytest.raises(ActionError, match="not installed"):
        rebuilding.start(ACTOR, source)
    with pytest.raises(ActionError, match="lima answers 503"):
        doctor_checks.providers(timezone.now())
    assert "no_provider" in Clock(timezone.now()).check()

    admin = client_of("admin")
    lists = ["sources", "events", "deliveries", "payments", "attention", "journal", "statement", "statement/fees"]
    pages = ["/", *(f"/{name}/" for name in lists), f"/events/{event.pk}/"]
    pages += [f"/sources/{source.pk}/{page}" for page in ("", "settings/", "reading/", "reading/?scale=2")]
    pages += [f"/payments/{event.payment_id}/{page}" for page in ("", "evidence/", "receipt/")]
    pages += [f"/deliveries/{pk}/" for pk in Delivery.objects.values_list("pk", flat=True)]
    assert [page for page in pages if admin.get(page, follow=True).status_code != 200] == []
    assert "is not installed" in admin.get(f"/sources/{source.pk}/").text


def test_options_are_checked_stored_and_given_to_verify(db, moody, tmp_path):
    def capitals(text):
        if not text.isupper():
            raise ValueError("Write it in capitals.")

    moody.options = {"region": Option("Region", check=capitals)}
    moody.vouched = lambda request: request.subject == request.options.get("region")
    source, admin = make_source("lima", "moody"), client_of("admin")
    form = {"time_zone": "UTC", "tolerance": 60}
    page = admin.post(f"/sources/{source.pk}/settings/", form | {"option_region": "south"}).text
    assert "Write it in capitals." in page and "south</textarea>" in page
    admin.post(f"/sources/{source.pk}/settings/", form | {"option_region": " SOUTH\r\n"})
    verifier = Source.objects.get().verifier()
    verdicts = [verifier.verify(verifier.keep({}, subject=one), b"", None, time.time())[0] for one in ("SOUTH", "")]
    assert verdicts == ["verified", "missing"]

    (file := tmp_path / "region").write_text("\ufeffNORTH\n")
    call_command("source", "set", "lima", "--option", f"region=@{file}")
    assert "NORTH" in admin.get(f"/sources/{source.pk}/").text
    with pytest.raises(ActionError, match="Its options are: region"):
        set_options(ACTOR, source, {"zone": "A"})
    set_options(ACTOR, source, {"region": ""})
    assert Source.objects.get().options == {}


def test_the_provider_says_what_is_stuck_what_silence_means_and_what_is_personal(db, moody):
    moody.patience, moody.personal = {(Kind.PAYOUT, State.PROCESSING): timedelta(days=30)}, ["who.handle"]
    clock, support = Clock(), client_of("support")
    source = clock.add_source("lima", "moody")
    body = PAID | {"kind": "payout.sent", "who": [{"handle": "llama", "mood": "calm"}]}
    [event] = clock.receive(body, source=source)
    assert clock.check(days=29) == ["silent"]
    assert "Moody pauses its queue." in support.get("/attention/").text
    assert clock.check(days=2) == ["processing", "silent"]
    for page in (f"/events/{event.pk}/", f"/deliveries/{event.delivery_id}/"):
        assert "calm" in (text := support.get(page).text) and "llama" not in text
