"""An uploaded ledger may hold personal data, so every page here is for finance alone."""

from django.urls import path

from dashboard.reconciliations.views import differences, lines, results, uploads

urlpatterns = [
    path("reconciliations/", results.reconciliations, name="reconciliations"),
    path("reconciliations/new/", uploads.upload, name="reconciliation-new"),
    path("reconciliations/<int:pk>/", results.reconciliation, name="reconciliation"),
    path("reconciliations/<int:pk>/columns/", uploads.columns, name="reconciliation-columns"),
    path("reconciliations/<int:pk>/progress/", uploads.progress, name="reconciliation-progress"),
    path("reconciliations/<int:pk>/discard/", uploads.discard, name="reconciliation-discard"),
    path("reconciliations/<int:pk>/repeat/", uploads.repeat, name="reconciliation-repeat"),
    path("reconciliations/<int:pk>/changes/", results.changes, name="reconciliation-changes"),
    path("reconciliations/<int:pk>/export/", results.export, name="reconciliation-export"),
    path("reconciliations/<int:pk>/suggestions/", lines.suggestions, name="reconciliation-suggestions"),
    path("reconciliations/lines/<int:pk>/withdraw/", lines.withdraw, name="reconciliation-withdraw"),
    path("reconciliations/lines/<int:pk>/", lines.line, name="reconciliation-line"),
    path("reconciliations/lines/<int:pk>/link/", lines.link, name="reconciliation-link"),
    path("reconciliations/lines/<int:pk>/unlink/", lines.unlink, name="reconciliation-unlink"),
    path("differences/", differences.differences, name="differences"),
    path("differences/assign/", differences.assign, name="differences-assign"),
    path("differences/explain/", differences.explain, name="differences-explain"),
    path("differences/export/", differences.export, name="differences-export"),
]
