from django.urls import path

from dashboard.lookups.views import access, asking, sweeps

urlpatterns = [
    path("sources/<int:pk>/api/", access.edit, name="source-api"),
    path("sources/<int:pk>/api/test/", access.test, name="source-api-test"),
    path("sources/<int:pk>/api/remove/", access.remove, name="source-api-remove"),
    path("sources/<int:pk>/ask/", asking.ask, name="source-ask"),
    path("sources/<int:pk>/days/", sweeps.days, name="source-days"),
    path("sources/<int:pk>/sweep/", sweeps.start, name="source-sweep"),
    path("lookups/<int:pk>/", asking.progress, name="lookup"),
    path("sweeps/<int:pk>/", sweeps.progress, name="sweep"),
    path("sweeps/<int:pk>/stop/", sweeps.stop, name="sweep-stop"),
]
