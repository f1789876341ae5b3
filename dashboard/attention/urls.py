from django.urls import path

from dashboard.attention import views

urlpatterns = [
    path("attention/", views.queue, name="attention"),
    path("attention/<int:pk>/", views.item, name="attention-item"),
    path("attention/test/", views.try_channels, name="attention-test"),
]
