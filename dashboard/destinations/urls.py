from django.urls import path

from dashboard.destinations import views

urlpatterns = [
    path("destinations/", views.destinations, name="destinations"),
    path("destinations/new/", views.add, name="destination-add"),
    path("destinations/<int:pk>/", views.destination, name="destination"),
    path("destinations/<int:pk>/change/", views.change, name="destination-change"),
    path("destinations/<int:pk>/test/", views.send_test, name="destination-test"),
    path("destinations/<int:pk>/secret/", views.replace_secret, name="destination-secret"),
    path("destinations/<int:pk>/remove/", views.remove, name="destination-remove"),
]
