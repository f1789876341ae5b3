"""prepare | serve PORT THREADS | work COUNT | keep-working"""

import os
import sys
import time

import django
from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from granian import Granian
from rq import SimpleWorker

from tests.benchmarks.baselines import STRIPE_ENDPOINT
from tests.harness.wire import SECRET


def prepare():
    from djstripe.models import Account, APIKey, WebhookEndpoint

    call_command("migrate", run_syncdb=True, verbosity=0)
    # With its account known, dj-stripe has no reason to call Stripe.
    known = {"djstripe_owner_account": Account.objects.create(id="acct_1", livemode=False), "livemode": False}
    APIKey.objects.create(secret=settings.STRIPE_TEST_SECRET_KEY, type="secret", **known)
    WebhookEndpoint.objects.create(
        id="we_1", djstripe_uuid=STRIPE_ENDPOINT, secret=SECRET, enabled_events=["*"], **known
    )


def serve(port, threads):
    server = Granian("", port=port, interface="wsgi", workers=2, blocking_threads=threads, log_level="error")
    server.serve(target_loader=get_wsgi_application, wrap_loader=False)


def work(count):
    """Prints the events a second of a worker that does not fork, the quicker of RQ's two."""
    from tests.benchmarks.baselines.usual import Webhook, process, queue

    for webhook in Webhook.objects.bulk_create(Webhook(event_id=n, body=bytes(1024), headers={}) for n in range(count)):
        queue.enqueue(process, webhook.id)
    started = time.perf_counter()
    SimpleWorker([queue], connection=queue.connection).work(burst=True, logging_level="WARNING")
    print(Webhook.objects.exclude(processed_at=None).count() / (time.perf_counter() - started))


def keep_working():
    from tests.benchmarks.baselines.usual import queue

    SimpleWorker([queue], connection=queue.connection).work(logging_level="WARNING")


os.environ["DJANGO_SETTINGS_MODULE"] = "tests.benchmarks.baselines.settings"
django.setup()
{"prepare": prepare, "serve": serve, "work": work, "keep-working": keep_working}[sys.argv[1]](*map(int, sys.argv[2:]))
