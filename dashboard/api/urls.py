from django.urls import path
from drf_spectacular.views import SpectacularJSONAPIView

from dashboard.api import expectations, reconciliations, views
from dashboard.common.access import Permission, requires_token

read, operate = requires_token(Permission.READ), requires_token(Permission.OPERATE)
reconcile = requires_token(Permission.RECONCILE)
announce = requires_token(Permission.READ, to_change=Permission.RECORD)

urlpatterns = [
    path("deliveries", read(views.Deliveries.as_view())),
    path("deliveries/<int:pk>/body", operate(views.Body.as_view())),
    path("events", read(views.Events.as_view())),
    path("payments", read(views.Payments.as_view())),
    path("payments/<int:pk>", read(views.OnePayment.as_view())),
    path("expectations", announce(expectations.Expectations.as_view())),
    path("expectations/<int:pk>", announce(expectations.OneExpectation.as_view())),
    path("changes", read(views.Changes.as_view())),
    path("statement", requires_token(Permission.RECONCILE)(views.Statement.as_view())),
    path("attention", read(views.Attention.as_view())),
    path("reconciliations", reconcile(reconciliations.Reconciliations.as_view())),
    path("reconciliations/<int:pk>", reconcile(reconciliations.OneReconciliation.as_view())),
    path("runs", read(views.Runs.as_view())),
    path("status", read(views.Status.as_view())),
    path("schema", read(SpectacularJSONAPIView.as_view())),
]
