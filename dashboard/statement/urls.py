from django.urls import path

from dashboard.statement.views import fees, statement

urlpatterns = [
    path("statement/", statement.show, name="statement"),
    path("statement/export/", statement.export, name="statement-export"),
    path("statement/deviations/", fees.deviations, name="fee-deviations"),
    path("statement/deviations/export/", fees.export, name="fee-deviations-export"),
    path("statement/fees/", fees.contract, name="contract-fees"),
    path("statement/fees/<int:pk>/remove/", fees.remove, name="contract-fee-remove"),
]
