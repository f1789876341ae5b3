"""An erasure in words, for its page and for the command."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from ingest.actions.erasers.counts import Erased
from ingest.actions.privacy.requests import Preview
from ingest.models.erasures import Erasure, Stage
from ingest.rules.recognition import Match

STAGES = {
    Stage.SEARCHING: (gettext_lazy("Searching"), "info"),
    Stage.ERASING: (gettext_lazy("Erasing"), "info"),
    Stage.HELD: (gettext_lazy("Under a legal hold"), "warn"),
    Stage.DEFERRED: (gettext_lazy("Deferred"), "warn"),
    Stage.FINISHED: (gettext_lazy("Erased"), "ok"),
    Stage.CANCELLED: (gettext_lazy("Cancelled"), "neutral"),
}
KINDS = {
    Erased.PAYMENTS: gettext_lazy("Payments"),
    Erased.EVENTS: gettext_lazy("Events"),
    Erased.DELIVERIES: gettext_lazy("Deliveries"),
    Erased.REFUSALS: gettext_lazy("Refused deliveries"),
    Erased.RUNS: gettext_lazy("Runs with an error or an answer"),
    Erased.NOTES: gettext_lazy("Notes"),
    Erased.ATTACHMENTS: gettext_lazy("Attachments"),
    Erased.LEDGERS: gettext_lazy("Ledger files"),
    Erased.TEXTS: gettext_lazy("Other texts"),
    Erased.SESSIONS: gettext_lazy("Sessions"),
}
BEYOND_REACH = gettext_lazy(
    "Ids, amounts, states and the journal stay. Erasure does not reach backups, logs, files that were downloaded, "
    "or what handlers and destinations were given."
)


def found(preview: Preview) -> list[tuple[str, int]]:
    counts = [
        (KINDS[Erased.PAYMENTS], len(preview.payments)),
        (KINDS[Erased.EVENTS], preview.events),
        (KINDS[Erased.REFUSALS], len(preview.refusals)),
        (_("Other deliveries that are in no payment"), preview.other_deliveries),
        (KINDS[Erased.NOTES], preview.notes),
        (KINDS[Erased.ATTACHMENTS], preview.attachments),
        (KINDS[Erased.LEDGERS], preview.ledgers),
        (_("Texts that mention the person"), preview.texts),
    ]
    return [(str(label), count) for label, count in counts if count]


def warnings(preview: Preview) -> list[str]:
    by_name, sentences = len(preview.found.by(Match.NAME)), []
    if preview.hold:
        sentences.append(_("This person is under a legal hold. The erasure is deferred until it is lifted."))
    if preview.found.is_own:
        sentences.append(_("This looks like your company's own document: erasing it erases many other people too."))
    counted = [
        (
            _("Payments deferred by an open dispute or a legal hold: %(count)s."),
            0 if preview.hold else len(preview.deferred),
        ),
        (_("Payments that have the name and no document, and are erased too: %(count)s."), by_name),
        (_("Refused deliveries that erasing makes unrecoverable: %(count)s."), len(preview.refusals)),
        (_("Runs that have not ended, and will get the erased payload: %(count)s."), preview.unfinished_runs),
    ]
    sentences += [sentence % {"count": count} for sentence, count in counted if count]
    sentences += _kept(preview.kept_ids, preview.found.has_namesake, len(preview.found.ambiguous))
    return sentences + ([] if preview.is_complete else [_("This preview did not read everything. The erasure does.")])


def headline(erasure: Erasure) -> str:
    if erasure.stage == Stage.FINISHED:
        if erasure.counts.get(Erased.KEPT_IDS) or erasure.counts.get(Erased.AMBIGUOUS):
            return _("The person's data is erased, with the exceptions below.")
        return _("The person's data is erased.") if erased(erasure) else _("Nothing was found to erase.")
    return {
        Stage.SEARCHING: _("Searching for the person's data."),
        Stage.ERASING: _("Erasing the person's data."),
        Stage.HELD: _("Deferred by a legal hold. It goes on by itself when the hold is lifted."),
        Stage.DEFERRED: _("Partly deferred by an open dispute or a legal hold. The rest is erased when that ends."),
        Stage.CANCELLED: _("Cancelled. What it had not erased is still held."),
    }[Stage(erasure.stage)]


def erased(erasure: Erasure) -> list[tuple[str, int]]:
    return [(str(label), count) for kind, label in KINDS.items() if (count := erasure.counts.get(kind))]


def remarks(erasure: Erasure) -> list[str]:
    counted = [
        (_("Payments deferred by an open dispute or a legal hold: %(count)s."), len(erasure.deferred_payments)),
        (_("Deliveries deferred by an open dispute or a legal hold: %(count)s."), len(erasure.deferred_deliveries)),
        (_("Refused deliveries that can no longer be recovered: %(count)s."), erasure.counts.get(Erased.REFUSALS)),
    ]
    kept = _kept(*(erasure.counts.get(kind, 0) for kind in (Erased.KEPT_IDS, Erased.NAMESAKES, Erased.AMBIGUOUS)))
    return [sentence % {"count": count} for sentence, count in counted if count] + kept


def _kept(ids: int, has_namesake: int, ambiguous: int) -> list[str]:
    counted = [
        (_("Payments or events with one of the person's values in an id: %(count)s."), ids),
        (_("Those ids stay, since your books are joined on them."), ids),
        (_("Another person has the same name, so a payment that has only the name is left as it is."), has_namesake),
        (_("Such payments that were seen: %(count)s."), ambiguous),
    ]
    return [sentence % {"count": count} for sentence, count in counted if count]
