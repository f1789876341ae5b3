from django.urls import path

from dashboard.sources.views import managing, marks, overrides, pages, recovering

urlpatterns = [
    path("sources/", pages.source_list, name="sources"),
    path("sources/new/", managing.add_source, name="source-add"),
    path("sources/<int:pk>/", pages.source_page, name="source"),
    path("sources/<int:pk>/status/", pages.status, name="source-status"),
    path("sources/<int:pk>/quarantine/", pages.quarantine_card, name="source-quarantine"),
    path("sources/<int:pk>/settings/", managing.configure, name="source-settings"),
    path("sources/<int:pk>/archive/", managing.archive, name="source-archive"),
    path("sources/<int:pk>/unarchive/", managing.unarchive, name="source-unarchive"),
    path("sources/<int:pk>/remove/", managing.remove, name="source-remove"),
    path("sources/<int:pk>/unit/", managing.confirm_unit, name="source-unit"),
    path("sources/<int:pk>/secrets/", managing.add_secret, name="secret-add"),
    path("sources/<int:pk>/secrets/<int:secret>/retire/", managing.retire_secret, name="secret-retire"),
    path("sources/<int:pk>/marks/", marks.marks, name="source-marks"),
    path("sources/<int:pk>/marks/<int:mark>/withdraw/", marks.withdraw, name="source-mark-withdraw"),
    path("sources/<int:pk>/recover/", recovering.recover, name="source-recover"),
    path("sources/<int:pk>/accept-stale/", recovering.accept_stale, name="source-accept-stale"),
    path("sources/<int:pk>/event-ids/", recovering.event_ids, name="source-event-ids"),
    path("sources/<int:pk>/discard/<slug:allowance>/", recovering.discard, name="source-discard"),
    path("sources/<int:pk>/reading/", overrides.reading, name="source-reading"),
    path("sources/<int:pk>/reading/progress/", overrides.progress, name="source-rebuild"),
]
