"""Each module of dashboard.views brings its own `urlpatterns`."""

import pkgutil

from django.urls import include, path

from dashboard import errors, views

urlpatterns = [path("", include(f"{views.__name__}.{page.name}")) for page in pkgutil.iter_modules(views.__path__)]
urlpatterns.append(path("api/v1/", include("dashboard.api.urls")))

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.failed
