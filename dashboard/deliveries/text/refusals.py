"""The cause and the cure of each finding of a diagnosis."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from dashboard.common import formats
from ingest.models.sources import Source
from ingest.rules.diagnosis import Cause, Finding

RETYPE = _("Add the secret again exactly as %(provider)s has it, then check the quarantine again.")
UNTOUCHED = _(
    "The signature covers the exact bytes. Have the proxy, gateway or script in between pass the body on untouched. "
    "This copy cannot be recovered, but the provider's next retry will pass."
)
WORDS = {
    Cause.RECOVERABLE: (
        _("It would pass with today's secrets and settings"),
        _("Check the quarantine again to recover it, with every other genuine delivery."),
    ),
    Cause.ADDRESS: (
        _("It came from %(address)s, which is not on the allow-list"),
        _(
            "If that address is the provider's, add it to the source's allow-list and check the quarantine again. "
            "If it is your own proxy's, name the proxy in RECIBO_TRUSTED_PROXIES."
        ),
    ),
    Cause.NO_SECRET: (
        _("The source has no secret yet"),
        _("Add the secret that %(provider)s signs with, then check the quarantine again."),
    ),
    Cause.RETIRED_SECRET: (
        _("It was signed with secret #%(secret)s, which is retired"),
        _(
            "%(provider)s may still have a registration with that secret: remove or update it. If the secret did "
            "not leak, add it again and check the quarantine again. If it leaked, this may be a forgery."
        ),
    ),
    Cause.OTHER_SOURCE: (
        _("It was signed with a secret of another source, %(other)s"),
        _(
            "Either the registration points at the wrong URL, or the secret was saved on the wrong source. Add the "
            "secret here only if these payments belong to this account."
        ),
    ),
    Cause.SECRET_WHITESPACE: (_("Secret #%(secret)s was saved with stray whitespace or quotes"), RETYPE),
    Cause.PROVIDER_WHITESPACE: (
        _("%(provider)s holds secret #%(secret)s with a space or a line break at its end"),
        _("Register the webhook again with the clean secret, and ask the provider to replay what was refused."),
    ),
    Cause.PREFIX_MISSING: (
        _("Secret #%(secret)s was saved without %(prefix)s"),
        _("The prefix is part of the key. Add the whole secret, then check the quarantine again."),
    ),
    Cause.PREFIX_UNUSED: (
        _("It was signed with secret #%(secret)s less its %(prefix)s"),
        _("If the sender is genuine, add the secret without the prefix, then check the quarantine again."),
    ),
    Cause.FINAL_NEWLINE: (_("A final newline was added to the body, or removed, on the way"), UNTOUCHED),
    Cause.LINE_ENDS: (_("The body's line ends were changed on the way"), UNTOUCHED),
    Cause.RESERIALISED: (_("The body's JSON was parsed and written again on the way"), UNTOUCHED),
    Cause.MILLISECONDS: (
        _("The timestamp is in milliseconds"),
        _("It must be in seconds since 1970. Correct the sender, or report this to %(provider)s."),
    ),
    Cause.CLOCK_BEHIND: (
        _("It was signed %(offset)s before it arrived"),
        _(
            "The tolerance is %(tolerance)s. If every delivery is off by as much, a clock is wrong: check this "
            "server's time. If only a few are, they were delayed on the way, or someone sent them again."
        ),
    ),
    Cause.CLOCK_AHEAD: (
        _("Its timestamp is %(offset)s ahead of this server's clock"),
        _("The tolerance is %(tolerance)s. One of the two clocks is wrong: check this server's time first."),
    ),
    Cause.HEADER_MISSING: (
        _("A header is missing: %(wanted)s"),
        _(
            "These came: %(came)s. If the provider sent it, a proxy dropped the header. If not, this is a scanner "
            "or a test, and needs nothing."
        ),
    ),
    Cause.OTHER_PROVIDER: (
        _("It is signed in %(other)s's format, and this source is for %(provider)s"),
        _("Give %(other)s the URL of a source that was added for it."),
    ),
    Cause.UNSIGNED: (
        _("The provider sent it unsigned"),
        _(
            "Its webhook was registered with no secret. Register a new one with a secret, remove the old one, and "
            "ask the provider to replay these Event-Ids. An unsigned delivery can never be accepted."
        ),
    ),
    Cause.BAD_TIMESTAMP: (
        _("It has no usable timestamp"),
        _("The timestamp must be whole seconds since 1970. Check that nothing in between rewrites the headers."),
    ),
    Cause.BAD_SIGNATURE: (
        _("The signature is not in %(provider)s's format"),
        _(
            "It must be one labelled HMAC-SHA256, in 64 hexadecimal digits. Check that nothing in between rewrites "
            "or repeats the header."
        ),
    ),
    Cause.BAD_PROOF: (
        _("It holds no signature or token that %(provider)s would send"),
        _("If the provider sent it, check that nothing in between rewrites the request. If not, it needs nothing."),
    ),
    Cause.TOKEN_MISSING: (
        _("It came with no token in %(wanted)s"),
        _(
            "If %(provider)s sent it, the webhook was registered without the token, or a proxy dropped it. If not, "
            "this is a scanner or a test, and needs nothing."
        ),
    ),
    Cause.PROVIDER_SAYS: (_("It does not pass %(provider)s's check"), "%(sentence)s"),
    Cause.PROVIDER_FAULT: (
        _("The code for %(provider)s failed or hung on it"),
        _(
            "Nothing is known of whether it is genuine. The server's log has the cause. Once the provider's package "
            "is mended, check the quarantine again."
        ),
    ),
    Cause.NOT_INSTALLED: (
        _("The provider %(provider)s is not installed"),
        _("Install its package again and restart Recibo, then check the quarantine again."),
    ),
    Cause.UNKNOWN: (
        _("No secret matches, and none of the usual mistakes explains it"),
        _(
            "Most likely %(provider)s signs with a secret that is not saved here, or this is a forgery. Add the "
            "provider's current secret and check the quarantine again: only genuine deliveries will pass."
        ),
    ),
}


@dataclass(frozen=True)
class Explanation:
    code: Cause
    cause: str
    cure: str


def explain(finding: Finding, source: Source, header_names: Iterable[str]) -> Explanation:
    details = finding.details
    values = {
        **details,
        "provider": source.rules.label,
        "prefix": source.rules.secret_prefix,
        "tolerance": formats.duration(source.tolerance),
        "offset": formats.duration(details.get("seconds")),
        "address": details.get("address") or _("an unknown address"),
        "sentence": gettext(details["sentence"]) if "sentence" in details else "",
        "wanted": ", ".join(details.get("wanted", ())),
        "came": ", ".join(name[:64] for name in header_names) or formats.UNKNOWN,
    }
    cause, cure = WORDS[finding.cause]
    return Explanation(finding.cause, str(cause) % values, str(cure) % values)
