from django.urls import path

from dashboard.journal import views

urlpatterns = [
    path("journal/", views.journal, name="journal"),
    path("journal/totals/", views.totals, name="journal-totals"),
    path("journal/export/", views.export, name="journal-export"),
    path("journal/<int:pk>/", views.change, name="change"),
]
