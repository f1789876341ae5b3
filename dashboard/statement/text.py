"""What is still open in a period, in words."""

from collections.abc import Mapping

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from dashboard.common import formats
from ingest.actions.closing import LooseEnd


def loose_ends(counts: Mapping[str, int]) -> dict[str, str]:
    return {
        kind: _sentence(kind, count) % {"count": formats.number(count)}
        for kind in LooseEnd
        if (count := counts.get(kind))
    }


def _sentence(kind: LooseEnd, count: int) -> str:
    return {
        LooseEnd.UNRECONCILED: ngettext(
            "%(count)s day has money that no saved reconciliation has seen.",
            "%(count)s days have money that no saved reconciliation has seen.",
            count,
        ),
        LooseEnd.DIFFERENCES: ngettext(
            "%(count)s difference is neither explained nor offset.",
            "%(count)s differences are neither explained nor offset.",
            count,
        ),
        LooseEnd.DISAGREEING_FILES: ngettext(
            "%(count)s reconciled file disagrees with its own totals or balances.",
            "%(count)s reconciled files disagree with their own totals or balances.",
            count,
        ),
        LooseEnd.UNCHECKED: ngettext(
            "%(count)s day has not been checked against the provider.",
            "%(count)s days have not been checked against the provider.",
            count,
        ),
        LooseEnd.ABSENT: ngettext(
            "%(count)s payment of ours is unknown to the provider.",
            "%(count)s payments of ours are unknown to the provider.",
            count,
        ),
        LooseEnd.UNKNOWN_NET: ngettext(
            "%(count)s payment has no known net.", "%(count)s payments have no known net.", count
        ),
        LooseEnd.UNREAD: ngettext(
            "%(count)s delivery has not been read yet.", "%(count)s deliveries have not been read yet.", count
        ),
        LooseEnd.UNREADABLE: ngettext(
            "%(count)s event could not be read in full.", "%(count)s events could not be read in full.", count
        ),
        LooseEnd.RECOVERABLE: _("Refused deliveries are waiting to be recovered."),
        LooseEnd.REBUILD: _("A rebuild is under way, and may correct these days."),
    }[kind]


def unknown_warning(count: int) -> str:
    text = ngettext(
        "%(count)s payment of these days had no known net. The sums hold only what was posted for it, if anything.",
        "%(count)s payments of these days had no known net. The sums hold only what was posted for them, if anything.",
        count,
    )
    return text % {"count": formats.number(count)} if count else ""
