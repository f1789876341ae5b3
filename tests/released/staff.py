"""What staff leave behind in the dashboard, which no command can make. `make` runs it in `recibo shell`."""

from datetime import timedelta
from decimal import Decimal
from io import BytesIO

from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.conf import settings
from django.utils import timezone

from ingest.actions import disputes, expectations, notes, outcomes, paid_many_times, tokens
from ingest.actions.audit import Actor
from ingest.actions.fees import add_fee
from ingest.actions.forwarding.destinations import add_destination
from ingest.actions.reconciliation import explanations, manual_matches
from ingest.models.audit import Via
from ingest.models.payments import Payment
from ingest.models.people import User
from ingest.models.reconciliations import Line
from ingest.models.sources import Source
from ingest.rules.facts import State
from ingest.rules.fees import Terms
from ingest.rules.money import ZERO
from ingest.rules.outcomes import Recorded


def work():
    admin, now = User.objects.get(username="admin"), timezone.now()
    actor = Actor(admin.username, Via.BROWSER, admin)
    TOTP.activate(admin, generate_totp_secret())
    add_destination(actor, "kept", settings.RECIBO_URL, ["never.sent"], rate=1)

    kept = Payment.objects.get(source__name="kept")
    notes.add(actor, kept, "The customer asked for a receipt.")
    lines = Line.objects.filter(reconciliation__sources=kept.source)
    manual_matches.link(actor, lines.get(external_id="by-hand"), kept.pk, now)
    explanations.explain(actor, lines.get(external_id="absent"), "Paid in cash.", now)

    stuck = Payment.objects.filter(kind="payout", state__in=["queued", "processing", "held"]).earliest("id")
    failed = Recorded(State.FAILED, None, ZERO, ZERO, now, outcomes.last_event_id(stuck))
    outcomes.record(actor, stuck, failed, "The provider's support said so.", now)

    add_fee(actor, kept.source, "payout", now.date(), Terms(fixed=Decimal("0.50")))
    disputed = Payment.objects.exclude(dispute=None).earliest("id")
    disputes.assign(actor, disputed, admin, 0)
    disputes.attach(actor, disputed, "receipt.pdf", BytesIO(b"%PDF-1.4 made up"))
    paid = Payment.objects.filter(kind="payout", state="settled", flags=[]).earliest("id")
    contradiction = Recorded(State.FAILED, None, ZERO, ZERO, now, outcomes.last_event_id(paid))
    outcomes.record(actor, paid, contradiction, "It waits for a second person.", now)
    paid_many_times.mark(actor, kept.source, "collection", "static-code", "A printed QR code.", now)
    expectations.expect_every_payout(actor, Source.objects.get(name="people"), True, now - timedelta(days=1))
    tokens.add_token(actor, "one source", "support", scope=[kept.source_id])
