import stripe
from django.http import HttpResponse
from django.urls import include, path

from tests.benchmarks.baselines import usual

stripe.api_base = ""  # Nothing here needs Stripe's API. A call would fail before it left the process.

urlpatterns = [
    path("healthz", lambda request: HttpResponse()),
    path("usual", usual.receive),
    path("stripe/", include("djstripe.urls")),
]
