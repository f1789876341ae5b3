from django.urls import path

from dashboard.expectations import views

urlpatterns = [
    path("expectations/", views.expectation_list, name="expectations"),
    path("expectations/export/", views.export, name="expectations-export"),
    path("expectations/<int:pk>/", views.expectation_page, name="expectation"),
    path("expectations/<int:pk>/cancel/", views.cancel, name="expectation-cancel"),
    path("sources/<int:pk>/expect-payouts/", views.expect_payouts, name="source-expect-payouts"),
]
