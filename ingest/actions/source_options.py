"""The settings that a source's provider defines, such as a public key."""

import re
from collections.abc import Mapping

from django.db import transaction
from django.utils.translation import gettext as _

from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.models.sources import Source

LONGEST = 16_000


@transaction.atomic
def set_options(actor: Actor, source: Source, given: Mapping[str, str]) -> None:
    """An empty text removes an option. Those that are not given stay as they are."""
    wanted = {name: _checked(source, name, text) for name, text in given.items()}
    source.refresh_from_db(from_queryset=Source.objects.select_for_update(no_key=True))
    before = source.options
    if changes := {name: [before.get(name, ""), text] for name, text in wanted.items() if before.get(name, "") != text}:
        source.options = {name: text for name, text in (before | wanted).items() if text}
        source.save(update_fields=["options"])
        record(actor, "source.configure", source, "", **{f"option_{name}": one for name, one in changes.items()})


def _checked(source: Source, name: str, text: str) -> str:
    if not (option := source.rules.options.get(name)):
        names = {"provider": source.rules.label, "name": name, "names": ", ".join(source.rules.options) or "—"}
        raise ActionError(_("%(provider)s has no option named %(name)r. Its options are: %(names)s.") % names)
    text = "\n".join(text.strip().splitlines())
    if len(text) > LONGEST or re.search("[\0\ud800-\udfff]", text):
        raise ActionError(_("An option is a text of at most %(limit)d characters.") % {"limit": LONGEST})
    try:
        if text and option.check:
            option.check(text)
    except ValueError as error:
        raise ActionError(_(option.label) + ": " + _(str(error))) from None
    return text
