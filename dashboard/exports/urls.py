from django.urls import path

from dashboard.exports import views

urlpatterns = [
    path("exports/", views.own_exports, name="exports"),
    path("exports/<int:pk>/", views.own_exports, name="export"),
    path("exports/<int:pk>/file/", views.file, name="export-file"),
    path("exports/<int:pk>/remove/", views.remove, name="export-remove"),
]
