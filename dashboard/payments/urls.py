from django.urls import path

from dashboard.payments.views import by_hand, disputes, listing, outcomes, pages, receipts, search

urlpatterns = [
    path("payments/export/", listing.export, name="payments-export"),
    path("payments/", listing.payments, name="payments"),
    path("payments/totals/", listing.totals, name="payment-totals"),
    path("payments/<int:pk>/", pages.payment, name="payment"),
    path("payments/<int:pk>/news/", pages.news, name="payment-news"),
    path("payments/<int:pk>/evidence/", pages.evidence, name="payment-evidence"),
    path("payments/<int:pk>/notes/", pages.add_note, name="payment-notes"),
    path("payments/<int:pk>/outcome/", outcomes.record, name="payment-outcome"),
    path("payments/<int:pk>/outcome/decision/", outcomes.decide, name="payment-decision"),
    path("payments/<int:pk>/receipt/", receipts.receipt, name="payment-receipt"),
    path("payments/<int:pk>/dispute/", disputes.file, name="dispute"),
    path("payments/<int:pk>/dispute/assign/", disputes.assign, name="dispute-assign"),
    path("payments/<int:pk>/dispute/attach/", disputes.attach, name="dispute-attach"),
    path("payments/<int:pk>/dispute/remove/", disputes.remove, name="dispute-remove"),
    path("payments/<int:pk>/dispute/archive/", disputes.archive, name="dispute-archive"),
    path("payments/proof/<int:pk>/", disputes.proof, name="proof"),
    path("expectations/<int:pk>/record/", by_hand.from_expectation, name="expectation-record"),
    path("reconciliations/lines/<int:pk>/record/", by_hand.from_line, name="reconciliation-record"),
    path("search/", search.search, name="search"),
    path("search/<slug:key>/", search.results, name="search-results"),
]
