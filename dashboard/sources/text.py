"""What another way of reading would change in stored events, in words."""

from collections.abc import Sequence
from typing import NamedTuple

from django.utils.translation import gettext as _

from dashboard.common import badges, formats
from ingest.actions.overrides import Rereading
from ingest.rules.facts import Facts
from ingest.rules.masking import hide, mask_text

MOST_EXAMPLES = 12


class Example(NamedTuple):
    change: Rereading
    differences: list[tuple[str, str, str]]  # What, before and after.


def examples(changes: Sequence[Rereading]) -> list[Example]:
    """One for each type of event and way of changing, with those that break first."""
    chosen: dict[tuple[object, ...], Example] = {}
    for change in sorted(changes, key=lambda change: (not change.breaks, not change.mends)):
        before, after = _readings(change.before), _readings(change.after)
        pairs = ((name, before.get(name, ""), after.get(name, "")) for name in before | after)
        differences = [(name, _shown(name, old), _shown(name, new)) for name, old, new in pairs if old != new]
        chosen.setdefault((change.after.type, *(row[0] for row in differences)), Example(change, differences))
        if len(chosen) == MOST_EXAMPLES:
            break
    return list(chosen.values())


def _readings(facts: Facts) -> dict[str, str]:
    """Under the names of the fields that they are read from."""
    return {
        _("Problem"): facts.problem,
        _("State"): badges.word(facts.state or ""),
        _("Direction"): badges.word(facts.direction or ""),
        _("Dispute"): badges.word(facts.dispute or ""),
        "type": facts.type,
        "status": facts.provider_status,
        "amount": "" if facts.amount is None else formats.money(facts.amount, facts.currency),
        "fee": "" if facts.fee is None else formats.money(facts.fee, facts.currency),
        "external_id": facts.external_id,
        **facts.ids,
        "time": formats.when(facts.at) if facts.at else "",
        "deadline": formats.when(facts.deadline) if facts.deadline else "",
        "account": facts.account,
        "reason": facts.reason,
        "names": ", ".join(facts.names),
        "documents": ", ".join(facts.documents),
    }


def _shown(name: str, value: str) -> str:
    if not value:
        return formats.UNKNOWN
    return hide(value) if name == "documents" else mask_text(value)
