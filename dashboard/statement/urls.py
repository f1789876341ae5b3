from django.urls import path

from dashboard.statement.views import closings, fees, statement

urlpatterns = [
    path("statement/", statement.show, name="statement"),
    path("statement/export/", statement.export, name="statement-export"),
    path("statement/closings/", closings.closings, name="closings"),
    path("statement/closings/new/", closings.close, name="close"),
    path("statement/closings/<int:pk>/", closings.show, name="closing"),
    path("statement/closings/<int:pk>/reopen/", closings.reopen, name="closing-reopen"),
    path("statement/closings/<int:pk>/export/", closings.export, name="closing-export"),
    path("statement/deviations/", fees.deviations, name="fee-deviations"),
    path("statement/deviations/export/", fees.export, name="fee-deviations-export"),
    path("statement/fees/", fees.contract, name="contract-fees"),
    path("statement/fees/<int:pk>/remove/", fees.remove, name="contract-fee-remove"),
]
