from django.urls import path

from dashboard.events import views

urlpatterns = [
    path("events/export/", views.export, name="events-export"),
    path("events/", views.events, name="events"),
    path("events/<int:pk>/", views.event, name="event"),
]
