import json
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.reconciliation import batches, comparing, manual_matches, uploads
from ingest.actions.reconciliation.candidates import candidates_for
from ingest.actions.reconciliation.changes import changes_since
from ingest.actions.reconciliation.explanations import explain
from ingest.actions.reconciliation.notes import Explanations
from ingest.models.audit import AuditEntry
from ingest.models.reconciliations import Coverage, LedgerFile, Reconciliation
from ingest.rules.ledger.headers import Choices
from ingest.rules.ledger.limits import LedgerRefused
from ingest.rules.ledger.words import Topic, key_of
from tests.histories import CASES, make_source, mono, pix, rebuild, receive
from tests.jobs import advance_reconciliations as advance
from tests.ledgers import SAMPLES, outcomes, paid, reconcile, returned

ACTOR = Actor.cli()
NOVEMBER = (date(2026, 11, 1), date(2026, 11, 30))
ONE = "external_id,amount\norder-1,100\n"


@pytest.fixture
def source(db):
    return make_source()


@pytest.mark.parametrize("name", ["plain.csv", "excel-pt-br.csv"])
def test_the_sample_ledgers(source, name, monkeypatch):
    monkeypatch.setattr(batches, "SIZE", 3)
    receive(source, *(body for case in CASES if case["provider"] != "mono" for body in case["bodies"]))
    done = reconcile((SAMPLES / name).read_bytes(), source, period=(date(2026, 1, 1), date(2099, 1, 1)))
    assert outcomes(done).items() >= json.loads((SAMPLES / "outcomes.json").read_text()).items()
    totals = done.totals["BRL"]
    assert (totals.ledger, totals.file_sum) == (Decimal("5077.46"), Decimal("-4443.66"))
    assert totals.ledger + sum(totals.bridge.values()) == sum(line.actual or 0 for line in done.lines.all())


def test_rounding_and_unreferenced_payments_are_steps_of_the_bridge(source):
    receive(source, paid(1, fee_amount=349), paid(2, external_id=None), paid(3, external_id=None))
    totals = reconcile("external_id,amount\norder-1,100.03\n", source, net=True).totals["BRL"]
    assert totals.bridge == {"unreferenced": 200, "rounding": Decimal("0.0049")}
    assert totals.outcomes["unreferenced"].count == 2


def test_the_period_is_in_each_sources_local_days(source):
    bogota = make_source("other", time_zone="America/Bogota")
    receive(source, paid(1, "2026-11-01T02:59"), paid(2, "2026-11-01T03:00"), paid(3, "2026-12-01T03:00"))
    receive(bogota, paid(4, "2026-11-01T03:00"), paid(5, "2026-12-01T04:59"))
    found = outcomes(reconcile(ONE, source, bogota, period=NOVEMBER))
    assert found == {"order-1": "other_period", "order-2": "only_at_provider", "order-5": "only_at_provider"}


def test_with_no_period_the_files_dates_bound_only_what_is_not_in_it(source):
    receive(source, paid(1), returned(1), paid(2), paid(3, "2026-11-04T15:00"))
    dated = reconcile("date,external_id,amount\n2026-11-03,order-1,100\n", source)
    assert outcomes(dated) == {"order-1": "returned", "order-2": "only_at_provider"}
    assert (dated.first_day, dated.last_day) == (date(2026, 11, 3), date(2026, 11, 3))
    assert len(outcomes(reconcile(ONE, source))) == 3
    assert outcomes(reconcile("order-2\nnone\n", source)) == {"order-2": "matched", "none": "only_in_ledger"}


def test_movements_after_the_period_are_left_out(source):
    receive(source, paid(1), returned(1), paid(2, "2026-12-02T15:00"))
    done = reconcile(ONE + "order-2,100\n", source, period=NOVEMBER)
    assert outcomes(done) == {"order-1": "matched", "order-2": "pending"}
    assert done.lines.get(outcome="pending").hints == ["settled_later"]


def test_a_transfer_that_was_reversed_later_had_settled_in_the_period(db):
    source = make_source("mono", "mono")
    declined = mono("bank_transfer_change_final_state", state="declined", updated_at="2026-12-02T15:00:00Z")
    card = mono("card_transaction.withdrawal", "ctx_1", external_id="t-1")
    receive(source, mono("bank_transfer_approved", state="approved", external_id="t-1"), declined, card)
    file, other = "external_id,amount\nt-1,2400\n", "external_id,amount\nt-2,1\n"
    assert outcomes(reconcile(file, source, period=NOVEMBER)) == {"t-1": "matched"}
    assert outcomes(reconcile(other, source, period=NOVEMBER))["t-1"] == "only_at_provider"
    assert outcomes(reconcile(file, source)) == {"t-1": "failed"}
    assert "t-1" not in outcomes(reconcile(other, source))


def test_a_row_with_no_payment_says_why_none_could_come(source):
    receive(source, paid(1), at=datetime.fromisoformat("2026-11-03T15:00Z"))
    file = "date,external_id,amount\n2026-11-02,early,1\n2026-11-03,NF 123/2026,1\n2026-11-03,plain,1\n"
    hints = dict(reconcile(file, source).lines.filter(rows=1).values_list("external_id", "hints"))
    assert hints == {"early": ["before_first_delivery"], "NF 123/2026": ["discarded_id"], "plain": []}


@pytest.mark.parametrize(
    ("written", "theirs", "likeness"),
    [
        ("SO_PROV", "SO-PROV", "punctuation"),
        ("aBc", "AbC", "case"),
        ("123", "000123", "zeros"),
        ("NF 1", None, "amount"),
    ],
)
def test_a_candidate_can_be_linked_and_the_link_carries_over(source, written, theirs, likeness):
    (event, _) = receive(source, paid(1, external_id=theirs), paid(2, external_id=None, amount=5))
    file = f"external_id,amount\n{written},100\n"
    first = reconcile(file, source)
    line = first.lines.get(outcome="only_in_ledger")
    assert [(c.payment, c.likeness) for c in candidates_for(line)] == [(event.payment, likeness)]

    manual_matches.link(ACTOR, line, event.payment_id, timezone.now())
    manual_matches.link(ACTOR, line, event.payment_id, timezone.now())
    rebuild(source)
    assert outcomes(first)[written] == "only_in_ledger"
    second = reconcile(file, source)
    assert list(second.lines.order_by("id").values_list("outcome", "hints")) == [
        ("matched", ["linked"]),
        ("unreferenced", []),
    ]

    manual_matches.unlink(ACTOR, line, event.payment_id)
    assert outcomes(reconcile(file, source))[written] == "only_in_ledger"
    assert AuditEntry.objects.filter(action__in=["reconciliation.link", "reconciliation.unlink"]).count() == 2


def test_a_linked_payment_never_counts_twice(source):
    (event,) = receive(source, paid(1))
    line = reconcile("external_id,amount\nORDER-1,100\n", source).lines.get(outcome="only_in_ledger")
    manual_matches.link(ACTOR, line, event.payment_id, timezone.now())
    both = reconcile(ONE + "ORDER-1,100\n", source)
    assert outcomes(both) == {"order-1": "matched", "ORDER-1": "only_in_ledger"}
    assert both.lines.get(external_id="ORDER-1").hints == ["link_unused"]


def test_a_payment_that_has_its_own_row_cannot_be_linked(source):
    (event,) = receive(source, paid(1))
    line = reconcile(ONE + "ORDER-1,100\n", source).lines.get(outcome="only_in_ledger")
    with pytest.raises(ActionError, match="Line 2 of the file already names"):
        manual_matches.link(ACTOR, line, event.payment_id, timezone.now())


def test_an_explanation_carries_over_while_the_difference_is_the_same(source):
    def notes(amount, source=source):
        done = reconcile(f"external_id,amount\norder-1,{amount}\n", source)
        return [note.text for note in Explanations([source]).of(done.lines.get())]

    explain(ACTOR, reconcile(ONE, source).lines.get(), "Paid in cash", timezone.now())
    assert (notes(100), notes(99), notes(100, make_source("other"))) == (["Paid in cash"], [], [])
    assert AuditEntry.objects.get(action="reconciliation.explain").reason == "Paid in cash"


def test_a_finished_reconciliation_is_frozen_and_shows_what_changed(source):
    receive(source, paid(1))
    done = reconcile(ONE + "order-2,100\n", source, period=NOVEMBER)
    rebuild(source)
    assert changes_since(done, 10) == []

    receive(source, returned(1), pix("pix.payout.held", 2), paid(3), paid(4, "2026-12-05T15:00"))
    assert outcomes(done) == {"order-1": "matched", "order-2": "only_in_ledger"}
    assert [(str(c.payment), c.net, c.payment.net) for c in changes_since(done, 10)] == [
        ("order-1", -100, -70),
        ("order-2", None, 0),
        ("order-3", None, -100),
    ]


def test_a_refused_file_leaves_nothing_behind(source):
    with pytest.raises(LedgerRefused):
        reconcile("external_id;amount\na;3.000\n", source)
    assert not Reconciliation.objects.exists()


def queue(source, file=ONE, **choices):
    draft = uploads.upload(ACTOR, "ledger.csv", file.encode(), [source], timezone.now())
    uploads.start(ACTOR, draft, Choices(**choices), (None, None))
    return draft


def test_a_worker_makes_it_once_and_its_mapping_is_remembered(source):
    draft = queue(source, "Pedido;Pago\norder-1;100\n", columns={"id": "Pedido", "amount": "Pago"})
    uploads.start(ACTOR, draft, Choices(), (None, None))
    assert [advance(timezone.now()), advance(timezone.now())] == [True, False]
    assert outcomes(draft) == {"order-1": "only_in_ledger"}

    alike = uploads.upload(ACTOR, "next.csv", b"Dezembro\nPedido;Pago\norder-2;5\n", [source], timezone.now())
    assert alike.choices.columns == {"id": "Pedido", "amount": "Pago"}
    assert uploads.upload(ACTOR, "other.csv", ONE.encode(), [source], timezone.now()).choices.columns == {}


def test_a_file_that_keeps_killing_its_worker_is_given_up(transactional_db, monkeypatch):
    def die(*arguments):
        raise MemoryError

    draft = queue(make_source())
    monkeypatch.setattr(comparing.Comparison, "answer_unlisted", die)
    for _ in range(uploads.MAX_ATTEMPTS):
        with pytest.raises(MemoryError):
            advance(timezone.now())
    assert LedgerFile.objects.get().percent == comparing.READ
    advance(timezone.now())
    draft.refresh_from_db()
    assert (draft.stage, draft.refusal["cause"], draft.lines.count()) == ("refused", "keeps_failing", 0)


def test_files_are_deleted_after_a_while_and_results_stay(source):
    done = queue(source)
    uploads.upload(ACTOR, "forgotten.csv", ONE.encode(), [source], timezone.now())
    advance(timezone.now())
    assert LedgerFile.objects.count() == 2
    uploads.forget_files(timezone.now() + uploads.FILES_KEPT + timedelta(minutes=1))
    assert (list(Reconciliation.objects.all()), LedgerFile.objects.count(), done.lines.count()) == ([done], 0, 1)
    with pytest.raises(ActionError, match="Upload it again"):
        uploads.repeat(ACTOR, done, timezone.now())


def test_queries_do_not_grow_with_the_rows(source, django_assert_max_num_queries):
    receive(source, *map(paid, range(60)))
    with django_assert_max_num_queries(28):
        reconcile("external_id,amount\n" + "".join(f"order-{n},100\n" for n in range(30, 90)), source)


@pytest.mark.parametrize(
    ("file", "outcome"),
    [
        ("ID externo;Valor;Tipo\norder-1;100;Receita\n", "wrong_direction"),
        ("ID externo;Entradas;Saídas\norder-1;100;\n", "wrong_direction"),
        ("ID externo;Valor;Tipo\norder-1;100;Despesa\n", "matched"),
        ("ID externo;Débito;Crédito\norder-1;;100\n", "matched"),
    ],
)
def test_no_majority_makes_a_payout_income(source, file, outcome):
    receive(source, paid(1))
    assert outcomes(reconcile(file, source)) == {"order-1": outcome}


def test_a_ledger_with_one_row_that_has_no_id_is_no_bank_statement(source):
    receive(source, paid(1), paid(2), paid(3, "2026-11-04T15:00"))
    file = "Data;ID externo;Valor;Histórico\n03/11/2026;order-1;100;\n03/11/2026;order-2;100;\n04/11/2026;;-100;Frete\n"
    done = reconcile(file, source, save=True, meanings={key_of(Topic.ROW, "Frete"): "entry"})
    assert (outcomes(done)["order-3"], done.since, Coverage.objects.get().is_bank_statement) == ("matched", None, False)
