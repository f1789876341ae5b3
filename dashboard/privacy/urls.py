from django.urls import path

from dashboard.privacy import views

urlpatterns = [
    path("privacy/", views.erasures, name="privacy"),
    path("privacy/person/", views.person, name="privacy-person"),
    path("privacy/person/act/", views.act, name="privacy-act"),
    path("privacy/holds/<int:pk>/lift/", views.lift, name="hold-lift"),
    path("privacy/erasures/list/", views.digest_list, name="erasure-list"),
    path("privacy/erasures/<int:pk>/", views.erasure, name="erasure"),
    path("privacy/erasures/<int:pk>/cancel/", views.cancel, name="erasure-cancel"),
]
