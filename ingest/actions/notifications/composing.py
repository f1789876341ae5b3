"""One message for all the items of a kind that have the same news.

A message holds no text from a delivery or a handler, since even an external_id or an error may be personal data.
"""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import translation
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from ingest.actions.attention.checking import lock_items
from ingest.actions.attention.kinds import KINDS
from ingest.actions.notifications.sending import channels, recipients
from ingest.models.attention import Concern, Item, Items, News, Notification

LISTED = 5


@transaction.atomic
def compose(now: datetime) -> None:
    """Write a message for each kind with news. News is held back during the quiet time, or while no channel is set."""
    if not channels() or not lock_items(wait=False):
        return
    quiet = timedelta(minutes=settings.RECIBO_NOTIFY_QUIET_MINUTES)
    told = set(Notification.objects.filter(created_at__gt=now - quiet).values_list("kind", "news"))
    untold = set(Item.objects.filter(news__isnull=False).values_list("kind", "news").distinct())
    # "Opened" waits for a held-back "cleared" of its kind, so a cause that came back is last reported as open.
    due = untold - told - {(kind, News.OPENED) for kind, news in untold & told if news == News.CLEARED}
    times = {"created_at": now, "due_at": now}
    for concern in Concern:
        for news in (News.CLEARED, News.OPENED, News.DEADLINE):
            if (concern, news) in due:
                items = Item.objects.filter(kind=concern, news=news)
                with translation.override(settings.RECIBO_NOTIFY_LANGUAGE):
                    text = {"title": _title(concern, news, items.count()), "body": _body(concern, news, items)}
                Notification.objects.bulk_create(
                    Notification(channel=channel, recipient=place, kind=concern, news=news, **times, **text)
                    for channel, url in channels().items()
                    for place in recipients(url)
                )
                items.update(news=None, announced=True)


def _title(concern: Concern, news: News, count: int) -> str:
    wording = {
        News.OPENED: _("Needs attention: %(title)s"),
        News.DEADLINE: _("Deadline is near: %(title)s"),
        News.CLEARED: _("Cleared: %(title)s"),
    }
    return f"[Recibo] {wording[news] % {'title': KINDS[concern].title}}" + (f" ({count})" if count > 1 else "")


def _body(concern: Concern, news: News, items: Items) -> str:
    page = f"{settings.RECIBO_URL}/attention/"
    lines = [_("The cause is gone.") if news == News.CLEARED else str(KINDS[concern].advice), ""]
    for item in items.select_related("source", "payment").order_by("due_at", "pk")[:LISTED]:
        lines.append(" · ".join([*_about(item), f"{page}{item.pk}/"]))
    if (more := items.count() - LISTED) > 0:
        url = f"{page}?kind={concern}" + ("&show=closed" if news == News.CLEARED else "")
        lines.append(ngettext("%(count)s more: %(url)s", "%(count)s more: %(url)s", more) % {"count": more, "url": url})
    return "\n".join(lines)


def _about(item: Item) -> list[str]:
    about = [name for name in (item.source and item.source.name, item.details.get("handler")) if name]
    if item.kind == Concern.DISPUTE and item.payment and not item.closed_at:
        wording = _("deadline %(time)s") if item.payment.deadline else _("estimated deadline %(time)s")
        about.append(wording % {"time": f"{item.due_at.astimezone(settings.RECIBO_TIME_ZONE):%Y-%m-%d %H:%M %Z}"})
    return about
