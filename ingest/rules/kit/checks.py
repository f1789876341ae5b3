"""Each check tries one history, and yields what is wrong."""

import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal
from random import Random

from ingest.rules import content, sending
from ingest.rules.facts import MIRRORS, State
from ingest.rules.kit import samples
from ingest.rules.kit.samples import History, dotted, places, replaced
from ingest.rules.kit.sender import RETRY_SECONDS, Attempt, Hung, Sender
from ingest.rules.playing import Player
from ingest.rules.providers import registry
from ingest.rules.providers.base import Provider
from ingest.rules.signatures import Verdict

BYTES_TRIED = 8  # Of each body.
SHUFFLES = 2


def faults(provider: Provider, secret: str = "") -> list[str]:
    """The first fault that each check finds."""
    try:
        registry.checked(provider)
        told = samples.histories(provider)
        provider.check_secret(secret := secret or sending.other_secret(provider, ""))
    except Exception as error:
        return [f"declaration: {_where(error)}"]
    if not any(history.messages for history in told):
        return ["declaration: it has no samples"]
    sender, found = Sender(provider, secret), list[str]()
    for name, check in _checks().items():
        for history in told:
            try:
                fault = next(check(sender, history), None)
            except Exception as error:
                fault = f"it raises {_where(error)}"
            except Hung:
                return [*found, f"{name}: in {history.name}, it hangs"]
            if fault:
                found.append(f"{name}: in {history.name}, {fault}")
                break
    return found


def _checks() -> dict[str, Callable[[Sender, History], Iterator[str]]]:
    tried: set[object] = set()
    return {
        "secrets": _secrets,
        "signed bytes": _signed_bytes,
        "tokens": _tokens,
        "reading": _reading,
        "order and repetition": _order,
        "journal": _journal,
        "odd requests": lambda sender, history: _odd_requests(sender, history, tried),
    }


def _secrets(sender: Sender, history: History) -> Iterator[str]:
    for message in history.messages:
        good = sender.attempt(message)
        if (verdict := sender.verdict(good)) != Verdict.VERIFIED:
            yield f"a rightly signed request is {verdict}"
        if sender.passes(sender.attempt(message, secret=sending.other_secret(sender.provider, sender.secret))):
            yield "a wrong secret passes"
        if sender.passes(Attempt(content.encode(message.body), {}, good.at)):
            yield "a request with no signature or token passes"


def _signed_bytes(sender: Sender, history: History) -> Iterator[str]:
    provider = sender.provider
    for message in history.messages:
        good, later = sender.attempt(message), sender.attempt(message, RETRY_SECONDS)
        if provider.covers is None:
            body = good.body
            for at in {*Random(body).sample(range(len(body)), min(BYTES_TRIED, len(body))), 0, len(body) - 1}:
                if sender.passes(good._replace(body=body[:at] + bytes([body[at] ^ 1]) + body[at + 1 :])):
                    yield f"it passes with byte {at} changed. If not every byte is signed, say which are in `covers`"
            if sender.passes(good._replace(body=body + b" ")):
                yield "it passes with a space after the body. If not every byte is signed, say which are in `covers`"
        for place, value in places(payload := content.payload(good.body)):
            if dotted(place) in (provider.covers or ()) and isinstance(value, str | int | Decimal):
                other = f"{value}0" if isinstance(value, str) else value + 1
                if sender.passes(good._replace(body=replaced(payload, place, other))):
                    yield f"it passes with {dotted(place)} changed"
        redated = {name: value.replace(str(good.at), str(later.at)) for name, value in good.headers.items()}
        if sender.verdict(good._replace(at=later.at)) == Verdict.STALE and sender.passes(
            Attempt(good.body, redated, later.at)
        ):
            yield "an old request passes with a new timestamp, so the timestamp is not signed"
        renamed = {name: value.replace(message.event_id, "other") for name, value in good.headers.items()}
        if provider.signs_ids and renamed != good.headers and sender.passes(good._replace(headers=renamed)):
            yield "it passes under another id, though `signs_ids` is set"


def _tokens(sender: Sender, history: History) -> Iterator[str]:
    secret = sender.secret.removeprefix(sender.provider.secret_prefix)
    for attempt in map(sender.attempt, history.messages):
        for name, value in sender.kept(attempt).items():
            if secret in value:
                yield f"the secret would be stored in {name}. List that in `tokens`"
        if secret.encode() in attempt.body:
            yield "the secret would be stored in the body"


def _reading(sender: Sender, history: History) -> Iterator[str]:
    """A troubled situation may hold what cannot be read."""
    for attempt in map(sender.attempt, history.messages):
        opened = sender.open(attempt)
        if opened != sender.open(attempt):
            yield "a body reads differently the second time"
        for facts in (message.facts for message in opened if not history.troubled):
            if facts.problem or not sender.provider.knows(facts.type):
                yield f"{facts.type or 'an event'} has the problem “{facts.problem or 'unknown type'}”"
    player = sender.play(history.messages)
    if player.doubtful and not history.troubled:
        yield "an event is taken for a doubtful duplicate of another"
    if any(payment.state == State.CONFLICT for payment in player.played.payments) and not history.troubled:
        yield "a payment ends in conflict"


def _order(sender: Sender, history: History) -> Iterator[str]:
    first = sender.play(history.messages)
    if first.doubtful and history.troubled:  # Then the first to come is the event, until a person decides.
        return
    orders = [
        history.messages[::-1],
        *(Random(n).sample(history.messages, len(history.messages)) for n in range(SHUFFLES)),
    ]
    distinct = {tuple(map(id, order)): order for order in orders if order != history.messages}
    if any(_outcome(sender.play(order)) != _outcome(first) for order in distinct.values()):
        yield "another order gives other payments or events"
    retried = sender.play(history.messages, again=True)
    if _outcome(retried) != _outcome(first) or retried.doubtful > 2 * first.doubtful:
        yield "a retry is not a plain duplicate. Leave what differs between attempts out of `content`"


def _journal(sender: Sender, history: History) -> Iterator[str]:
    for order in (history.messages, history.messages[::-1]):
        played, left = sender.play(order).played, dict[str, Decimal]()
        for change in played.changes:
            left[change.currency] = left.get(change.currency, Decimal()) + change.net
        for payment in played.payments:
            if payment.kind not in MIRRORS:
                left[payment.currency] = left.get(payment.currency, Decimal()) - (payment.net or 0)
            if payment.net is None and payment.state != State.CONFLICT and not history.troubled:
                yield "a payment moved an unknown amount, so it is in no journal"
        in_conflict = any(payment.state == State.CONFLICT for payment in played.payments)  # Its net is unknown.
        if any(left.values()) and not in_conflict:
            yield "the changes do not add up to the payments"


def _odd_requests(sender: Sender, history: History, tried: set[object]) -> Iterator[str]:
    """Each field of each type is tried once, whichever history has it first."""
    for message in history.messages:
        good = sender.attempt(message)
        types, payload = tuple(one.facts.type for one in sender.open(good)), content.payload(good.body)
        odd: dict[str, Attempt] = {}
        if not tried:
            odd |= {f"the body {body[:9]!r}": good._replace(body=body) for body in samples.ODD_BODIES}
            for name in good.headers:
                others = {other: value for other, value in good.headers.items() if other != name}
                odd[f"no {name}"] = good._replace(headers=others)
                odd |= {
                    f"{name}: {one[:12]!r}": good._replace(headers=others | {name: one}) for one in samples.ODD_HEADERS
                }
        for place, found in places(payload):
            if (types, dotted(place), type(found)) not in tried:
                tried.add((types, dotted(place), type(found)))
                for value in samples.ODD_VALUES:
                    what = f"no {dotted(place)}" if value is samples.ABSENT else f"{dotted(place)} = {value!r}"
                    odd[what] = good._replace(body=replaced(payload, place, value))
        for what, attempt in odd.items():
            try:
                sender.verdict(attempt)
                sender.open(attempt)
            except Exception as error:
                yield f"with {what} it raises {_where(error)}"


def _outcome(player: Player) -> tuple[Counter[str], Counter[str]]:
    payments = Counter(repr(replace(payment, id=0)) for payment in player.played.payments)
    return payments, Counter(event.type for event in player.played.events)


def _where(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"
