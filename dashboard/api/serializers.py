from collections.abc import Iterable
from decimal import Decimal

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.serializers import CharField, ChoiceField, DateTimeField, IntegerField, ListField

from ingest.models.events import Status
from ingest.models.people import Role
from ingest.models.runs import RunStatus
from ingest.rules import money
from ingest.rules.facts import Direction, Dispute, Flag, Kind, State
from ingest.rules.masking import mask_text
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
        return mask_text(value) if self.context["request"].token.role == Role.SUPPORT else value


def one_of(words: Iterable[str], allow_null: bool = False) -> ChoiceField:
    return ChoiceField([str(word) for word in words], allow_null=allow_null)


class RowOfSource(serializers.Serializer):
    id = IntegerField()
    source = CharField(source="source.name")  # type: ignore[assignment]


class DeliverySerializer(RowOfSource):
    verdict = one_of(Verdict)
    first_verdict = CharField(help_text="Empty unless a recovery changed the verdict.")
    event_id = IntegerField(source="reading.event_id", allow_null=True, help_text="Null if refused or not yet read.")
    received_at = DateTimeField()


class EventSerializer(RowOfSource):
    type = MaskedField(help_text="Empty if the event is unreadable.")
    status = one_of(Status)
    provider_status = MaskedField(allow_null=True)
    problem = CharField(allow_null=True, help_text="The fields that could not be read.")
    external_id = IdField(allow_null=True)
    payment_id = IntegerField(allow_null=True)
    received_at = DateTimeField()


class PaymentSerializer(RowOfSource):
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
    started_at = DateTimeField()
    settled_at = DateTimeField(allow_null=True)


class RunSerializer(serializers.Serializer):
    id = IntegerField()
    event_id = IntegerField()
    handler = CharField(source="handler.name")
    status = one_of(RunStatus)
    attempts = IntegerField()
    error = MaskedField(help_text="Of the last attempt. Empty if there was none.")
    created_at = DateTimeField()
    finished_at = DateTimeField(allow_null=True)


class StatusSerializer(serializers.Serializer):
    backlog = IntegerField(help_text="Verified deliveries not yet read, plus runs that are due or running.")


class ErrorSerializer(serializers.Serializer):
    detail = CharField()
