from django.urls import include, path

from dashboard.api.metrics import metrics
from dashboard.common import errors

urlpatterns = [
    path("", include("dashboard.accounts.urls")),
    path("", include("dashboard.attention.urls")),
    path("", include("dashboard.audit.urls")),
    path("", include("dashboard.deliveries.urls")),
    path("", include("dashboard.destinations.urls")),
    path("", include("dashboard.events.urls")),
    path("", include("dashboard.expectations.urls")),
    path("", include("dashboard.exports.urls")),
    path("", include("dashboard.journal.urls")),
    path("", include("dashboard.lookups.urls")),
    path("", include("dashboard.overview.urls")),
    path("", include("dashboard.payments.urls")),
    path("", include("dashboard.privacy.urls")),
    path("", include("dashboard.reconciliations.urls")),
    path("", include("dashboard.reprocessings.urls")),
    path("", include("dashboard.runs.urls")),
    path("", include("dashboard.sources.urls")),
    path("", include("dashboard.statement.urls")),
    path("metrics", metrics, name="metrics"),
    path("api/v1/", include("dashboard.api.urls")),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.failed
