"""Each page's module brings its own `urlpatterns`."""

from django.urls import include, path

from dashboard import errors

urlpatterns = [
    path("", include("dashboard.views.account")),
    path("", include("dashboard.views.attention")),
    path("", include("dashboard.views.audit")),
    path("", include("dashboard.views.deliveries")),
    path("", include("dashboard.views.destinations")),
    path("", include("dashboard.views.events")),
    path("", include("dashboard.views.exports")),
    path("", include("dashboard.views.handlers")),
    path("", include("dashboard.views.metrics")),
    path("", include("dashboard.views.overrides")),
    path("", include("dashboard.views.overview")),
    path("", include("dashboard.views.payments")),
    path("", include("dashboard.views.reconciliations")),
    path("", include("dashboard.views.reprocessings")),
    path("", include("dashboard.views.runs")),
    path("", include("dashboard.views.search")),
    path("", include("dashboard.views.sources")),
    path("", include("dashboard.views.statement")),
    path("", include("dashboard.views.tokens")),
    path("", include("dashboard.views.users")),
    path("api/v1/", include("dashboard.api.urls")),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.failed
