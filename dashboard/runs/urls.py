from django.urls import path

from dashboard.runs.views import handlers, runs

urlpatterns = [
    path("handlers/", handlers.handlers, name="handlers"),
    path("handlers/<int:pk>/pause/", handlers.pause, name="handler-pause"),
    path("handlers/<int:pk>/resume/", handlers.resume, name="handler-resume"),
    path("handlers/<int:pk>/retry/", handlers.retry_now, name="handler-retry"),
    path("handlers/<int:pk>/retire/", handlers.retire, name="handler-retire"),
    path("handlers/<int:pk>/older-events/", handlers.older, name="handler-older-events"),
    path("runs/", runs.runs, name="runs"),
    path("runs/failures/", runs.failure_groups, name="failures"),
    path("runs/mark/", runs.mark, name="runs-mark"),
    path("runs/unmark/", runs.mark, {"undo": True}, name="runs-unmark"),
    path("runs/<int:pk>/", runs.run, name="run"),
    path("runs/<int:pk>/retry/", runs.retry_now, name="run-retry"),
    path("runs/<int:pk>/give-up/", runs.give_up, name="run-give-up"),
]
