from django.urls import path

from dashboard.deliveries import views

urlpatterns = [
    path("deliveries/", views.delivery_list, name="deliveries"),
    path("deliveries/<int:pk>/", views.delivery_page, name="delivery"),
    path("deliveries/<int:pk>/body/", views.download, name="delivery-body"),
    path("deliveries/<int:pk>/accept/", views.accept, name="delivery-accept"),
    path("deliveries/<int:pk>/promote/", views.promote, name="delivery-promote"),
    path("deliveries/<int:pk>/read/", views.read_again, name="delivery-read"),
]
