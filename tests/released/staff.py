"""What staff leave behind in the dashboard, which no command can make. `make` runs it in `recibo shell`."""

from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.conf import settings
from django.utils import timezone

from ingest.actions import notes, outcomes
from ingest.actions.audit import Actor
from ingest.actions.forwarding.destinations import add_destination
from ingest.actions.reconciliation import explanations, manual_matches
from ingest.models.audit import Via
from ingest.models.payments import Payment
from ingest.models.people import User
from ingest.models.reconciliations import Line
from ingest.rules.facts import State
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
    manual_matches.link(actor, lines.get(external_id="KEPT"), kept.pk, now)
    explanations.explain(actor, lines.get(external_id="absent"), "Paid in cash.", now)

    stuck = Payment.objects.filter(kind="payout", state__in=["queued", "processing", "held"]).earliest("id")
    failed = Recorded(State.FAILED, None, ZERO, ZERO, now, outcomes.last_event_id(stuck))
    outcomes.record(actor, stuck, failed, "The provider's support said so.", now)
