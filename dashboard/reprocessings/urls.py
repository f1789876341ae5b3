from django.urls import path

from dashboard.reprocessings import views

urlpatterns = [
    path("reprocessings/", views.reprocessings, name="reprocessings"),
    path("reprocessings/select/", views.select, name="reprocessing-select"),
    path("reprocessings/<int:pk>/", views.reprocessing, name="reprocessing"),
    path("reprocessings/<int:pk>/start/", views.start, name="reprocessing-start"),
    path("reprocessings/<int:pk>/pause/", views.pause, name="reprocessing-pause"),
    path("reprocessings/<int:pk>/resume/", views.resume, name="reprocessing-resume"),
    path("reprocessings/<int:pk>/cancel/", views.cancel, name="reprocessing-cancel"),
]
