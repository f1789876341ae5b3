from django.urls import path

from dashboard.payments.views import listing, pages, search

urlpatterns = [
    path("payments/export/", listing.export, name="payments-export"),
    path("payments/", listing.payments, name="payments"),
    path("payments/totals/", listing.totals, name="payment-totals"),
    path("payments/<int:pk>/", pages.payment, name="payment"),
    path("payments/<int:pk>/news/", pages.news, name="payment-news"),
    path("payments/<int:pk>/evidence/", pages.evidence, name="payment-evidence"),
    path("payments/<int:pk>/notes/", pages.add_note, name="payment-notes"),
    path("payments/<int:pk>/outcome/", pages.record_outcome, name="payment-outcome"),
    path("search/", search.search, name="search"),
    path("search/<slug:key>/", search.results, name="search-results"),
]
