"""The usual design: a view with `get_or_create` and an RQ job a request, and one update a job."""

import hmac
import os

from django.http import HttpResponse
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from redis import Redis
from rq import Queue

from tests.benchmarks.baselines.models import Webhook
from tests.harness.wire import SECRET

queue = Queue("usual", connection=Redis.from_url(os.environ["REDIS_URL"]))


@csrf_exempt
def receive(request):
    signed = f"{request.headers['X-MinhaKonta-Timestamp']}.".encode() + request.body
    wanted = "sha256=" + hmac.digest(SECRET.encode(), signed, "sha256").hex()
    if not hmac.compare_digest(wanted, request.headers["X-MinhaKonta-Signature"]):
        return HttpResponse(status=401)
    webhook, created = Webhook.objects.get_or_create(
        event_id=request.headers["X-MinhaKonta-Event-Id"],
        defaults={"body": request.body, "headers": dict(request.headers)},
    )
    if created:
        queue.enqueue(process, webhook.id)
    return HttpResponse()


def process(webhook_id):
    Webhook.objects.filter(id=webhook_id).update(processed_at=timezone.now())
