from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.common.access import Permission, actor, requires
from dashboard.common.form_errors import checked
from dashboard.common.masking import masker_for
from dashboard.payments.forms import DecisionForm, OutcomeForm
from dashboard.payments.views.pages import context_of, follows_merges
from ingest.actions import outcomes
from ingest.actions.errors import ActionError
from ingest.models.payments import Payment
from ingest.models.proposals import Proposal


@requires(Permission.RECORD)
@follows_merges
def record(request: HttpRequest, payment: Payment) -> HttpResponse:
    now = timezone.now()
    seen = {"last_event_id": outcomes.last_event_id(payment), "version": outcomes.version_of(payment)}
    usual = {"amount": payment.amount, "fee": payment.fee, "returned": payment.returned}
    initial = seen | usual | {"at": payment.settled_at or now.replace(microsecond=0)}
    form = OutcomeForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        given = form.cleaned_data
        try:
            made = outcomes.record(actor(request), payment, form.recorded(), given["evidence"], now, given["version"])
        except ActionError as refusal:
            # Nothing typed is lost, and the page now shows all that the next try would overrule.
            form = OutcomeForm(request.POST.dict() | seen)
            form.add_error(None, str(refusal))
        else:
            if isinstance(made, Proposal):
                messages.warning(request, _("It contradicts the provider, so it counts once a colleague approves it."))
            else:
                messages.success(request, _("The outcome is recorded."))
            return redirect("payment", payment.pk)
    return render(request, "payments/outcome.html", context_of(payment, masker_for(request, payment)) | {"form": form})


@requires(Permission.RECORD)
@require_POST
@follows_merges
def decide(request: HttpRequest, payment: Payment) -> HttpResponse:
    given = checked(DecisionForm(request.POST))
    outcomes.decide(actor(request), payment, given["proposal"], given["approve"], timezone.now())
    messages.success(request, _("The outcome is recorded.") if given["approve"] else _("The outcome was not recorded."))
    return redirect("payment", payment.pk)
