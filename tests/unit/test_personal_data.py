"""Every table, and every column that can hold text, is either reached by an eraser or known to need none.

A new one fails here until it is classed. If it can hold personal data, give it an eraser in `ingest.actions.erasers`,
and plant the person in it in `tests/db/actions/privacy/test_erasing.py`.
"""

from django.apps import apps
from django.db import models

from ingest.actions.erasers import mentions, notes

# By eraser. The columns that `mentions` and `notes` declare are added below.
ERASED = {
    "bodies": {"Delivery": "headers body", "Event": "part"},
    "exports": {"Export": "query", "ExportPart": "content"},
    "facts": {"Event": "stored_facts", "Payment": "counterparty reason", "PayoutTally": "reason", "Term": "term"},
    "ledgers": {
        "LedgerFile": "data",
        "Line": "external_id other_name problems sheet end_to_end_id",
        "Difference": "subject",
    },
    "notes": {"Proof": "content sha256 extension", "TypedReason": "text"},
    "runs": {"Run": "error cause", "Attempt": "error traceback answer"},
    "sessions": {"Session": "session_data"},
}
UNTIL_IT_ENDS = {"Erasure": "stored_person", "Hold": "document stored_person"}
MASKED_AS_WRITTEN = {"AuditEntry": "subject reason details"}
# The provider's ids and words, and the customer's. They stay, and a certificate counts those with the person in them.
IDS = {
    "Change": "external_id account stored_payment",
    "Delivery": "claimed_event_id original",
    "Event": "provider_event_id external_id type provider_status",
    "Expectation": "external_id",
    "Lookup": "external_id end_to_end_id transaction_id",
    "ManualMatch": "external_id",
    "PaidManyTimes": "external_id",
    "Payment": "external_id end_to_end_id account",
}
# Recibo's own words, settings, secrets and digests, and the names of staff.
FREE = {
    "ApiAccess": "url secrets token",
    "AuditEntry": "actor action subject_type subject_id",
    "Change": "currency",
    "ChangeTally": "account currency type origin movement",
    "CheckedDay": "time_zone gaps",
    "Closing": "author loose_ends unknown_payments reopened_by",
    "Delivery": "address",
    "Destination": "url secret old_secret",
    "Erasure": "key key_check digests counts author",
    "Event": "problem",
    "Expectation": "announced_by",
    "Explanation": "author",
    "Export": "path language time_zone name error",
    "Handler": "name patterns",
    "Hold": "author",
    "Installation": "key_fingerprint",
    "Item": "kind key mark",
    "LastCheck": "suspected",
    "Line": "currency states hints",
    "Lookup": "requested_by direction found",
    "ManualMatch": "author",
    "MoneyTally": "currency",
    "Notification": "channel kind title body",
    "Outcome": "seen",
    "PaidManyTimes": "author",
    "Payment": "conflict flags currency",
    "PaymentTally": "currency",
    "Proposal": "version",
    "Reconciliation": "author signature money_in stored_totals",
    "Recovery": "requested_by",
    "Reprocessing": "author latest_results",
    "Secret": "value",
    "Session": "session_key",
    "SetAside": "obstacle",
    "Source": "name provider time_zone allowed_networks options field_paths",
    "Sweep": "requested_by time_zone progress",
    "SweptPage": "rows payment_ids",
    "Token": "name digest ending",
    "TokenKey": "value",
    "User": "password username first_name last_name email language time_zone",
    "Worker": "name host handlers patterns processes queues",
}
WITHOUT_TEXT = """
    Absence AnyReading Assignment BookCheck ContractFee Coverage DifferenceCursor FurtherReading Identity Quarantine
    LongPayment Reading Rebuild Retention SelectedRun Tally UnannouncedPayout Unread
"""
OF_STAFF = {"auth", "contenttypes", "account", "mfa", "socialaccount"}  # Apps that know only of Recibo's users.
TEXTUAL = (models.CharField, models.TextField, models.JSONField, models.BinaryField, models.GenericIPAddressField)


def stored():
    """Each table, and each column that takes any text. One with choices takes only our own words."""
    for model in apps.get_models():
        if model._meta.app_label not in OF_STAFF:
            yield model.__name__
            for field in model._meta.concrete_fields:
                if isinstance(getattr(field, "base_field", field), TEXTUAL) and not field.choices:
                    yield f"{model.__name__}.{field.name}"


def classed():
    yield from WITHOUT_TEXT.split()
    declared = [
        {model.__name__: " ".join(columns) for model, columns in mentions.COLUMNS.items()},
        {model.__name__: column for model, column in notes.COLUMNS.items()},
    ]
    for kind in (*ERASED.values(), *declared, UNTIL_IT_ENDS, MASKED_AS_WRITTEN, IDS, FREE):
        for table, columns in kind.items():
            yield from (table, *(f"{table}.{column}" for column in columns.split()))


def test_every_table_and_text_column_is_classed():
    assert set(stored()) - set(classed()) == set(), __doc__


def test_nothing_is_classed_that_is_gone():
    assert set(classed()) - set(stored()) == set()
