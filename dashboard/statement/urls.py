from django.urls import path

from dashboard.statement import views

urlpatterns = [
    path("statement/", views.show, name="statement"),
    path("statement/export/", views.export, name="statement-export"),
]
