"""Each module of dashboard.views brings its own `urlpatterns`."""

import pkgutil

from django.urls import include, path

from dashboard import views

urlpatterns = [path("", include(f"{views.__name__}.{page.name}")) for page in pkgutil.iter_modules(views.__path__)]
