from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.serializers import (
    CharField,
    ChoiceField,
    DateField,
    DateTimeField,
    IntegerField,
    ListField,
    SerializerMethodField,
)

from dashboard.api.filters import ITEM_STATUSES
from ingest.actions.attention.kinds import KINDS
from ingest.models.attention import Concern, Item
from ingest.models.deliveries import Delivery
from ingest.models.events import Status
from ingest.models.people import Role
from ingest.models.runs import Run, RunStatus
from ingest.rules import money
from ingest.rules.changes import ChangeType, Origin
from ingest.rules.facts import Direction, Dispute, Flag, Kind, State
from ingest.rules.masking import mask_text
from ingest.rules.origins import OF_DELIVERIES
from ingest.rules.signatures import Verdict


@extend_schema_field({"type": "string", "pattern": r"^-?\d+\.\d{2,}$", "description": "Major units, never rounded."})
class AmountField(serializers.Field):
    def to_representation(self, value: Decimal) -> str:
        return money.plain(value)


class MaskedField(CharField):
    def to_representation(self, value: str) -> str:
        return mask_text(value)


class IdField(CharField):
    """Programs join on ids, so an id that looks like a document number is masked only for support's tokens."""

    def to_representation(self, value: str) -> str:
        return mask_text(value) if self.context["request"].token.effective_role == Role.SUPPORT else value


def one_of(words: Iterable[str], allow_null: bool = False) -> ChoiceField:
    return ChoiceField([str(word) for word in words], allow_null=allow_null)


class RowOfSource(serializers.Serializer):
    id = IntegerField()
    source = CharField(source="source.name")  # type: ignore[assignment]


class DeliverySerializer(RowOfSource):
    origin = one_of(OF_DELIVERIES)
    verdict = one_of(Verdict, allow_null=True)
    first_verdict = CharField(help_text="Empty unless a recovery changed the verdict.")
    event_id = IntegerField(source="reading.event_id", allow_null=True, help_text="Null if refused or not yet read.")
    event_ids = SerializerMethodField(help_text="All its events. `event_id` is the first.")
    received_at = DateTimeField()
    erased_at = DateTimeField(allow_null=True, help_text="When personal data was erased from its body.")

    def get_event_ids(self, delivery: Delivery) -> list[int]:
        return list(dict.fromkeys(vars(delivery)["read_as"]))


class EventSerializer(RowOfSource):
    origin = one_of(OF_DELIVERIES)
    type = MaskedField(help_text="Empty if the event is unreadable.")
    status = one_of(Status)
    provider_status = MaskedField(allow_null=True)
    problem = CharField(allow_null=True, help_text="The fields that could not be read.")
    external_id = IdField(allow_null=True)
    payment_id = IntegerField(allow_null=True)
    received_at = DateTimeField()


class PaymentFields(RowOfSource):
    kind = one_of(Kind)
    direction = one_of(Direction)
    state = one_of(State)
    dispute = one_of(Dispute, allow_null=True)
    flags = ListField(child=one_of(Flag))
    external_id = IdField(allow_null=True)
    end_to_end_id = IdField(allow_null=True)
    currency = CharField()
    amount = AmountField(allow_null=True)
    fee = AmountField()
    returned = AmountField()
    blocked = AmountField(allow_null=True)
    net = AmountField(allow_null=True)


class PaymentSerializer(PaymentFields):
    started_at = DateTimeField()
    settled_at = DateTimeField(allow_null=True)


class FindingSerializer(serializers.Serializer):
    tone = one_of(["ok", "info", "neutral", "warn", "bad"])
    headline = CharField()
    advice = CharField(help_text="May be empty.")


class AnsweredPaymentSerializer(PaymentSerializer):
    verdict = FindingSerializer(source="answer.verdict", help_text="For staff, in the language of `Accept-Language`.")
    remarks = FindingSerializer(source="answer.remarks", many=True, help_text="What else its page says, for staff.")
    reply = CharField(source="answer.reply", help_text="For the customer, in the language of `Accept-Language`.")
    replies = serializers.DictField(source="answer.replies", child=CharField(), help_text="The reply, by language.")


class ChangedPaymentSerializer(PaymentFields):
    source = CharField()  # type: ignore[assignment]
    deadline = DateTimeField(allow_null=True, help_text="Of its dispute's defence.")


class ChangeSerializer(serializers.Serializer):
    id = IntegerField()
    key = CharField(help_text="The key to post on. No two changes share one.")
    type = one_of(ChangeType)
    origin = one_of(Origin)
    source = CharField()  # type: ignore[assignment]
    payment_id = IntegerField()
    external_id = IdField(allow_null=True)
    currency = CharField()
    amount = AmountField(help_text="Positive into our balance.")
    fee = AmountField()
    net = AmountField(help_text="`amount` less `fee`.")
    blocked = AmountField(help_text="Positive when a dispute blocks it, negative when it is released.")
    at = DateTimeField(help_text="When it happened.")
    day = DateField(help_text="The source's local day of `at`, or the first open day if that one is closed.")
    recorded_at = DateTimeField(help_text="When Recibo learned of it.")
    corrects = IntegerField(allow_null=True, help_text="The id of the change that it amends.")
    payment = ChangedPaymentSerializer(help_text="The payment just after the change.")


class SumsSerializer(serializers.Serializer):
    gross_in = AmountField()
    gross_out = AmountField()
    fees = AmountField()
    returns = AmountField(help_text="Positive when money came back to you.")
    blocked = AmountField()
    released = AmountField()
    net = AmountField(help_text="gross_in - gross_out - fees + returns.")


class StatementLineSerializer(SumsSerializer):
    day = DateField()
    source = CharField()  # type: ignore[assignment]
    account = IdField()
    currency = CharField()
    closed = serializers.BooleanField(source="is_closed", help_text="A closed day's figures never change.")
    late = SumsSerializer(allow_null=True, help_text="The part of the figures that happened on a closed day.")

    def to_representation(self, line: Any) -> dict[str, Any]:
        return super().to_representation(vars(line) | vars(line.sums))


class ItemSerializer(serializers.Serializer):
    id = IntegerField()
    kind = one_of(Concern)
    title = SerializerMethodField()
    status = SerializerMethodField()
    source = SerializerMethodField()  # type: ignore[assignment]
    payment_id = IntegerField(allow_null=True)
    taken_by = CharField(source="taken_by.username", allow_null=True)
    due_at = DateTimeField(help_text="A dispute's deadline, else when the cause began.")
    opened_at = DateTimeField()
    snoozed_until = DateTimeField(allow_null=True)
    closed_at = DateTimeField(allow_null=True)

    def get_title(self, item: Item) -> str:
        return str(KINDS[Concern(item.kind)].title)

    @extend_schema_field(one_of(ITEM_STATUSES))
    def get_status(self, item: Item) -> str:
        if item.closed_at or item.dismissed_at:
            return "closed" if item.closed_at else "dismissed"
        return "snoozed" if item.snoozed_until and item.snoozed_until > timezone.now() else "waiting"

    def get_source(self, item: Item) -> str | None:
        source = item.payment.source if item.payment else item.source
        return source.name if source else None


class RunSerializer(serializers.Serializer):
    id = IntegerField()
    event_id = IntegerField(allow_null=True, help_text="Null only with `of=changes`.")
    change_id = IntegerField(required=False, help_text="Present only with `of=changes`.")
    handler = CharField(source="handler.name")
    status = one_of(RunStatus)
    attempts = IntegerField()
    error = MaskedField(help_text="Of the last attempt. Empty if there was none.")
    created_at = DateTimeField()
    finished_at = DateTimeField(allow_null=True)

    def to_representation(self, run: Run) -> dict[str, object]:
        fields = super().to_representation(run)
        if run.event_id:
            del fields["change_id"]
        return fields


class StatusSerializer(serializers.Serializer):
    backlog = IntegerField(help_text="Verified deliveries not yet read, plus runs that are due or running.")


class ErrorSerializer(serializers.Serializer):
    detail = CharField()
