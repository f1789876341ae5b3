from datetime import timedelta

from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from ingest.models.runs import Handler, Run
from tests.clock import Clock
from tests.db.dashboard.routes import client_of, token_client_of
from tests.histories import deliver, pix


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(sample.name, *sample.labels.values()): sample.value for one in families for sample in one.samples}


def test_metrics_need_a_token(db, client):
    assert client.get("/metrics").status_code == 401
    assert client_of("admin").get("/metrics").status_code == 401


def test_a_new_installation_has_metrics(db):
    assert scrape(token_client_of("support"))["recibo_workers",] == 0


def test_figures_come_from_the_database_and_show_a_dead_worker(db, monkeypatch):
    clock, client = Clock(), token_client_of("support")
    monkeypatch.setattr(timezone, "now", lambda: clock.now)
    Handler.objects.create(name="credit", patterns=["pix.*"], retries=0, timeout=30)
    clock.receive(pix("pix.charge.paid", 1), pix("pix.charge.paid", 2), b"junk")
    Run.objects.filter(pk=Run.objects.first().pk).update(status="failed", finished_at=clock.now)
    deliver(clock.source, pix("pix.charge.paid", 3), clock.now)
    clock.check(seconds=60)

    figures = scrape(client)
    assert all(name.startswith("recibo_") for name, *_ in figures)
    assert {
        ("recibo_deliveries", "pix", "verified"): 3,
        ("recibo_deliveries", "pix", "mismatch"): 0,
        ("recibo_source_condition", "healthy", "pix"): 1,
        ("recibo_workers",): 1,
        ("recibo_backlog",): 2,
        ("recibo_backlog_age_seconds",): 60,
        ("recibo_runs", "credit", "failed"): 1,
        ("recibo_runs", "credit", "due"): 1,
        ("recibo_attention_items", "unreadable"): 1,
        ("recibo_attention_checked_timestamp_seconds",): clock.now.timestamp(),
    }.items() <= figures.items()

    clock.now += timedelta(seconds=31)
    assert scrape(client)["recibo_workers",] == 0
