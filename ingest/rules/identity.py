"""Events that share a provider's id belong together, and a late event may join two payments into one."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import TypeVar

from ingest.rules.facts import Entry

E = TypeVar("E", bound=Entry)


class Links:
    """Sets of keys that were linked, directly or through others."""

    def __init__(self) -> None:
        self.parents: dict[Hashable, Hashable] = {}

    def root(self, key: Hashable) -> Hashable:
        """One key that stands for its whole set."""
        parents = self.parents
        while (parent := parents.setdefault(key, key)) != key:
            parents[key] = key = parents[parent]
        return key

    def join(self, first: Hashable, *others: Hashable) -> None:
        for other in others:
            self.parents[self.root(other)] = self.root(first)


def group(entries: Iterable[E]) -> list[list[E]]:
    """The entries of each payment, in order of arrival. Those with no effect belong to none."""
    joining = sorted((entry for entry in entries if entry.facts.effect), key=lambda entry: entry.id)
    links = Links()
    root = links.root
    for entry in joining:
        links.join(*entry.facts.keys)
    # A return that names only a request for money belongs to the payment that answered it, if just one did.
    if strays := [entry.facts for entry in joining if entry.facts.answers and not entry.facts.state]:
        steps = [(entry.facts.answers, root(entry.facts.keys[0])) for entry in joining if entry.facts.state]
        placed, answering = {payment for _, payment in steps}, defaultdict[str, set[Hashable]](set)
        for request, payment in steps:
            answering[request].add(payment)
        for stray in strays:
            if (own := root(stray.keys[0])) not in placed and len(answering[stray.answers]) == 1:
                links.join(*answering[stray.answers], own)
    groups: dict[Hashable, list[E]] = {}
    for entry in joining:
        groups.setdefault(root(entry.facts.keys[0]), []).append(entry)
    return list(groups.values())


def keys(entries: Iterable[Entry]) -> set[str]:
    return {key for entry in entries for key in entry.facts.keys}


def request_answered(entries: Iterable[Entry]) -> str | None:
    """The key of the request for money that a payment answers."""
    return min((entry.facts.answers for entry in entries if entry.facts.answers), default=None)
