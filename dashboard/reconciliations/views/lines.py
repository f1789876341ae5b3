"""One line of a reconciliation: its payments, candidates and explanations."""

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from dashboard.common.access import Permission, actor, requires
from dashboard.common.form_errors import checked, errors_shown_on
from dashboard.common.masking import revealable
from dashboard.reconciliations.difference_forms import ExplanationForm, FindForm, LinkForm, SeenNoteForm
from dashboard.reconciliations.tables import link_to
from dashboard.reconciliations.text import wording
from ingest.actions import by_hand
from ingest.actions.errors import ActionError
from ingest.actions.reconciliation import explanations, manual_matches
from ingest.actions.reconciliation.candidates import Likeness, candidates_for, suggestions_for
from ingest.actions.reconciliation.changes import beside_now
from ingest.actions.reconciliation.differences import catch_up, history_of
from ingest.actions.reconciliation.notes import Explanations
from ingest.models.reconciliations import Line, Reconciliation, Stage
from ingest.rules.masking import mask_text

PAYMENTS_SHOWN = 100
SUGGESTIONS_SHOWN = 500  # Within the number of fields that Django takes in a form.


@requires(Permission.RECONCILE)
@revealable(Line)
def line(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Line, pk=pk)
    form = ExplanationForm(request.POST or None)
    if form.is_valid():
        with errors_shown_on(form):
            given = form.cleaned_data
            explanations.explain(actor(request), found, given["text"], timezone.now(), given["seen"])
            messages.success(request, _("The explanation is saved."))
            return redirect("reconciliation-line", pk)
    sources = list(found.reconciliation.sources.all())
    catch_up(timezone.now(), *sources)
    notes = Explanations(sources, about=found).of(found)
    if notes and not form.is_bound:
        text = notes[-1].text  # One with personal data is offered for editing only after Reveal.
        form.initial["text"] = text if mask_text(text) == text else ""
    search = FindForm(request.GET)
    typed = search.cleaned_data["find"] if search.is_valid() else ""
    candidates = candidates_for(found, typed)
    then = list(zip(found.payment_ids, found.states, found.nets, strict=True))
    context = {
        "line": found,
        "meaning": wording.OUTCOMES[found.outcome],
        "remarks": wording.remarks(found),
        "changes": beside_now(then[:PAYMENTS_SHOWN]),
        "candidates": [(one.payment, wording.LIKENESSES[one.likeness]) for one in candidates],
        "search": search,
        "found_nothing": typed and not any(one.likeness is Likeness.NAMED for one in candidates),
        "links": manual_matches.manual_matches_on(found).select_related("payment"),
        "history": [(one, wording.standing(one.standing)) for one in history_of(found)],
        "explanations": notes,
        "form": form,
        "recordable": (found.external_id or found.end_to_end_id) and any(map(by_hand.is_allowed, sources)),
    }
    return render(request, "reconciliations/line.html", context)


@requires(Permission.RECONCILE)
@require_POST
def withdraw(request: HttpRequest, pk: int) -> HttpResponse:
    seen = checked(SeenNoteForm(request.POST))["seen"]
    explanations.withdraw(actor(request), get_object_or_404(Line, pk=pk), seen, timezone.now())
    return redirect("reconciliation-line", pk)


@requires(Permission.RECONCILE)
def suggestions(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Reconciliation, pk=pk, stage=Stage.FINISHED)
    if request.method == "POST":
        if not (pairs := set(request.POST.getlist("pair"))):
            raise ActionError(_("Tick at least one row."))
        count = manual_matches.accept(actor(request), found, pairs, timezone.now())
        text = ngettext("%(count)s payment was linked.", "%(count)s payments were linked.", count) % {"count": count}
        messages.success(request, text + " " + _("Reconcile again to see the result with them."))
        if count < len(pairs):
            messages.warning(request, _("The others are no longer suggested, and were left as they are."))
        return redirect("reconciliation", pk)
    suggested = suggestions_for(found)
    context = {
        "reconciliation": found,
        "suggestions": [
            (one, link_to(one.row), link_to(one.unlisted), wording.LIKENESSES[one.likeness])
            for one in suggested[:SUGGESTIONS_SHOWN]
        ],
        "more": len(suggested[SUGGESTIONS_SHOWN:]),
    }
    return render(request, "reconciliations/suggestions.html", context)


@requires(Permission.RECONCILE)
@require_POST
def link(request: HttpRequest, pk: int) -> HttpResponse:
    manual_matches.link(actor(request), get_object_or_404(Line, pk=pk), _payment_id(request), timezone.now())
    messages.success(request, _("Linked. This reconciliation stays as it is; the next one will follow the link."))
    return redirect("reconciliation-line", pk)


@requires(Permission.RECONCILE)
@require_POST
def unlink(request: HttpRequest, pk: int) -> HttpResponse:
    manual_matches.unlink(actor(request), get_object_or_404(Line, pk=pk), _payment_id(request))
    return redirect("reconciliation-line", pk)


def _payment_id(request: HttpRequest) -> int:
    form = LinkForm(request.POST)
    if not form.is_valid():
        raise BadRequest("payment must be an id")
    return form.cleaned_data["payment"]
