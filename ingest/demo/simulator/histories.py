"""Draws situations and places them in time. The same seed and `now` always give the same histories."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from random import Random

from ingest.providers import situations
from ingest.rules.providers.story import Message, Situation, Story

History = list[Message]
# How busy each hour is, from midnight UTC, in a country some hours west of it.
BUSY = (6, 5, 3, 2, 1, 1, 1, 1, 1, 2, 3, 5, 8, 9, 10, 10, 9, 9, 10, 10, 9, 9, 8, 7)


class Teller:
    def __init__(self, provider: str, seed: int | str, now: datetime) -> None:
        self.situations = situations(provider)
        self.dice = Random(f"{provider} {seed}")
        self.id_dice = Random(f"{provider} {seed} {now.isoformat()}")

    def tell(self, situation: Situation, by: datetime) -> History:
        story = Story(self.dice, self.id_dice, by - situation.lasts)
        situation.tell(story)
        return story.messages

    def draw(self, by: datetime, troubled: bool = True, longest: timedelta = timedelta.max) -> History:
        """One history, in the proportions of a working day, that is over by this time."""
        fitting = [one for one in self.situations if one.lasts <= longest and (troubled or not one.troubled)]
        return self.tell(self.dice.choices(fitting, [situation.weight for situation in fitting])[0], by)

    def past(self, count: int, days: float, now: datetime) -> Iterator[History]:
        """Every situation once, and `count` untroubled ones spread over these days."""
        for situation in self.situations:
            yield self.tell(situation, self._moment(now, 0.03 if situation.troubled else days))
        for _ in range(count):
            yield self.draw(self._moment(now, days), troubled=False)

    def _moment(self, now: datetime, days: float) -> datetime:
        while True:
            moment = now - timedelta(days=days) * self.dice.random() ** 1.3
            if self.dice.uniform(0, max(BUSY)) < BUSY[moment.hour]:
                return moment
