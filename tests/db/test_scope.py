"""The backend's part in scope: whichever way a statement reaches a table, it finds only the rows in scope."""

import asyncio

import pytest
from asgiref.sync import sync_to_async
from django.apps import apps
from django.db import connection
from django.db.models import Count, Exists, OuterRef, Q
from django.http import StreamingHttpResponse
from django.utils import timezone

from dashboard.common.scoping import answer_within
from ingest import scope
from ingest.actions import closing, feed
from ingest.actions.errors import ActionError
from ingest.actions.privacy import holds
from ingest.actions.reconciliation.differences import open_differences
from ingest.backend.compiler import MARK
from ingest.models.changes import Change
from ingest.models.payments import Payment, Term
from ingest.models.reprocessings import Reprocessing
from ingest.models.runs import Attempt, Handler, Run
from ingest.models.sources import Source
from ingest.worker import jobs
from tests import erasing, runs
from tests.histories import make_source, pix, receive
from tests.ledgers import paid, reconcile
from tests.sources import NOVEMBER


@pytest.fixture
def own(db):
    """It has one payment, whose run failed. Another source has two."""
    runs.make_handler()
    own = make_source("own")
    receive(own, paid(1))
    receive(make_source("other"), paid(2), paid(3))
    runs.work(runs.FAILURE)
    return own


def raw(sql, *values):
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        return cursor.fetchall()


def test_every_model_says_how_it_belongs_to_sources():
    for model in apps.get_models(include_auto_created=True):
        assert scope.rule_of(model), f"Give {model.__name__} a `scoped_by`: see ingest/scope.py."
        scope.condition(model, "alias", [1])  # Fails for a field that is not there.


def test_a_model_that_does_not_say_shows_no_rows(own, monkeypatch):
    monkeypatch.setattr(scope, "rule_of", lambda model: ())
    with scope.limited_to([own.pk]):
        assert not Payment.objects.exists()


def test_joins_subqueries_unions_and_raw_reads_are_limited(own):
    made_earlier = Payment.objects.order_by("id")
    others = Run.objects.filter(handler=OuterRef("pk")).exclude(source=own)
    with scope.limited_to([own.pk]):
        assert [payment.external_id for payment in made_earlier.select_for_update().iterator()] == ["order-1"]
        assert Handler.objects.annotate(count=Count("runs__history")).get().count == 1
        assert not Handler.objects.filter(Exists(others)).exists()
        assert Handler.objects.exclude(runs__source__name="other").exists()
        assert len(Payment.objects.values("source").union(Run.objects.values("source"))) == 1
        assert not Term.objects.filter(payment__external_id="order-2").exists()
        assert raw("SELECT external_id FROM ingest_payment WHERE kind LIKE %s ORDER BY id", "pay%") == [("order-1",)]
        assert raw('WITH tried AS (SELECT * FROM "ingest_attempt") SELECT count(*) FROM tried') == [(1,)]
    with scope.limited_to([]):
        assert not Source.objects.exists()
    assert Payment.objects.count() == 3


def test_a_subquery_is_spared_its_own_test_only_if_the_outer_row_decides_it(own):
    def terms(*tests):
        return Payment.objects.filter(Exists(Term.objects.filter(*tests)))

    theirs, ours = Q(payment__external_id="order-2"), Q(payment=OuterRef("pk"))
    their_id = Q(payment=Payment.objects.get(external_id="order-2").pk)
    with scope.limited_to([own.pk]):
        assert str(terms(ours).query).count(MARK) == terms(ours).count() == 1
        assert (
            not terms(~ours).exists() and not terms(theirs).exists() and not terms(ours | their_id, their_id).exists()
        )


def test_updates_and_deletes_are_limited(own):
    with scope.limited_to([own.pk]):
        assert Run.objects.update(error="mine") == 1
        assert Run.objects.filter(handler__name="credit").update(cause="mine") == 1
        assert Attempt.objects.all().delete()[0] == 1
    assert (Run.objects.filter(error="mine", cause="mine").get().source, Attempt.objects.count()) == (own, 2)


def test_a_body_that_is_streamed_after_the_view_has_returned_keeps_its_scope():
    async def chunks():
        for _ in range(2):
            yield str(await sync_to_async(scope.current)()).encode()

    async def read(response):
        return [chunk async for chunk in response]

    assert asyncio.run(read(answer_within([7], lambda: StreamingHttpResponse(chunks())))) == [b"[7]", b"[7]"]
    plain = answer_within([7], lambda: StreamingHttpResponse(str(scope.current()) for _ in range(2)))
    assert (list(plain), scope.current()) == ([b"[7]", b"[7]"], None)


@pytest.mark.django_db(transaction=True)
def test_a_job_runs_in_the_scope_of_whoever_started_it(own, monkeypatch):
    with scope.limited_to([own.pk]):
        started = runs.start()
    seen = []
    kind = jobs.Kind(Reprocessing.objects.all, lambda row, now: seen.append(Run.objects.count()), "any", silence=0)
    monkeypatch.setitem(jobs.KINDS, "counting", kind)
    jobs.perform("counting", started.pk)
    assert (started.total, seen) == (1, [1])


def test_runs_that_an_unseen_reprocessing_has_are_not_rerun_twice(own):
    with scope.limited_to([own.pk]):
        mine = runs.preview()
    runs.start()
    with scope.limited_to([own.pk]):
        assert (runs.preview().total, Reprocessing.objects.exclude(stage="preview").count()) == (0, 0)
        with pytest.raises(ActionError, match="already started"):
            runs.start(mine)


def test_a_file_for_several_sources_is_hidden_but_still_counts_when_a_day_is_closed(own):
    both = list(Source.objects.all())
    reconcile("external_id,amount\norder-1,99.00\n", *both, period=NOVEMBER, save=True)
    receive(own, paid(4))  # The differences must catch up with it.
    with scope.limited_to([own.pk]):
        assert not open_differences(own).exists()
        later = timezone.now().replace(year=timezone.now().year + 1)
        assert closing.review(own, NOVEMBER[1], later).loose_ends["differences"] >= 1
    with scope.limited_to([source.pk for source in both]):
        assert open_differences(own).exists()


def test_a_cursor_outlives_the_narrowing_of_a_scope(own):
    cursor = feed.read(Change.objects.all(), feed.START, 100).cursor
    receive(own, paid(4))
    with scope.limited_to([own.pk]):
        assert {change.external_id for change in feed.read(Change.objects.all(), cursor, 100).changes} == {"order-4"}


def test_a_legal_hold_keeps_what_is_read_for_someone_who_cannot_see_holds(own):
    receive(own, erasing.payout(4))
    erasing.erase()
    holds.add(erasing.ADMIN, erasing.OTHER_CPF, "A lawsuit", timezone.now())
    with scope.limited_to([own.pk]):
        [event] = receive(own, pix("pix.payout.failed", 4, payer_document=erasing.OTHER_CPF))
    assert (event.payment.external_id, event.erased_at) == ("order-4", None)
