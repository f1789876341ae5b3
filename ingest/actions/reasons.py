from django.utils.translation import gettext as _

from ingest.actions.errors import ActionError

LONGEST = 1000


def required_reason(text: str) -> str:
    """What a person gave as the reason for an audited action."""
    if not (reason := text.strip()):
        raise ActionError(_("Give a reason. It goes into the audit record."))
    if len(reason) > LONGEST:
        raise ActionError(_("A reason can have at most %(limit)d characters.") % {"limit": LONGEST})
    return reason.replace("\0", "\ufffd").encode(errors="replace").decode()
