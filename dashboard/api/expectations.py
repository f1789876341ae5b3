"""The customer's code announces the payments that should come."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.dateparse import parse_datetime
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.parsers import JSONParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from dashboard.api.serializers import AmountField, ErrorSerializer, IdField, RowOfSource, one_of
from dashboard.api.views import ERRORS, List
from dashboard.common.access import actor
from dashboard.expectations.filters import ExpectationFilter
from ingest.actions import expectations
from ingest.actions.errors import ActionError
from ingest.models.expectations import Expectation
from ingest.models.sources import Source
from ingest.rules import content, money
from ingest.rules.expectations import Status
from ingest.rules.facts import Direction

CHANGE_ERRORS = {409: ErrorSerializer, **ERRORS}


class ExactParser(JSONParser):
    """An amount sent as a number never passes through a float."""

    def parse(self, stream: Any, *args: Any, **options: Any) -> Any:
        if (sent := content.payload(stream.read(2**16))) is None:
            raise ActionError("Send one JSON object.")
        return sent


class MomentField(serializers.DateTimeField):
    def to_internal_value(self, value: Any) -> datetime:
        try:
            if (moment := parse_datetime(value)) and moment.tzinfo and 2000 <= moment.year < 9000:
                return moment.astimezone(UTC)
        except (TypeError, ValueError):
            pass
        raise serializers.ValidationError("Write a time with its zone, such as 2026-11-30T14:02:00-03:00.")


class TermsSerializer(serializers.Serializer):
    source = serializers.CharField()  # type: ignore[assignment]
    external_id = serializers.CharField(max_length=content.LONGEST_TEXT)
    direction = one_of(Direction)
    amount = serializers.DecimalField(
        None, None, min_value=Decimal("0.000001"), max_value=Decimal(money.LARGEST), help_text="Gross, in major units."
    )
    due_at = MomentField()
    not_before = MomentField(required=False, allow_null=True, help_text="Leaves out older payments under a reused id.")

    def validate_source(self, name: str) -> Source:
        if not (source := Source.objects.filter(name=name).first()):
            raise serializers.ValidationError("There is no source with this name.")
        return source

    def validate_amount(self, amount: Decimal) -> Decimal:
        if amount != round(amount, money.FINEST_SCALE):
            raise serializers.ValidationError(f"Give at most {money.FINEST_SCALE} decimal places.")
        return round(amount, money.FINEST_SCALE)

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        # A misspelt `not_before` would otherwise let last month's payment meet it.
        if unknown := sorted(set(self.initial_data) - set(self.fields)):
            known = f"There is no such field. Use {', '.join(self.fields)}."
            raise serializers.ValidationError({content.storable(unknown[0]): known})
        if given.get("not_before") and given["not_before"] > given["due_at"]:
            raise serializers.ValidationError({"not_before": "It cannot be later than due_at."})
        return given


class ExpectationSerializer(RowOfSource):
    external_id = IdField()
    direction = one_of(Direction)
    amount = AmountField()
    currency = serializers.CharField()
    due_at = serializers.DateTimeField()
    not_before = serializers.DateTimeField(allow_null=True)
    status = serializers.SerializerMethodField()
    payment_id = serializers.IntegerField(allow_null=True, help_text="The payment that gives it its status.")
    created_at = serializers.DateTimeField()

    @extend_schema_field(one_of(Status))
    def get_status(self, expectation: Expectation) -> str:
        return expectation.status_at(timezone.now())


class AnswersConflicts(APIView):
    def handle_exception(self, error: Any) -> Response:
        if isinstance(error, expectations.ExpectationConflict):
            return Response({"detail": str(error)}, status=409)
        return super().handle_exception(error)


class Expectations(AnswersConflicts, List):
    """The payments that were announced, newest first."""

    queryset = Expectation.objects.prefetch_related("source")
    serializer_class = ExpectationSerializer
    filterset_class = ExpectationFilter
    parser_classes = [ExactParser]
    sort = "-id"

    @extend_schema(
        request=TermsSerializer,
        responses={200: ExpectationSerializer, 201: ExpectationSerializer, 415: ErrorSerializer, **CHANGE_ERRORS},
        filters=False,
    )
    def post(self, request: Request) -> Response:
        """Announce a payment. The same terms again give 200, and other terms 409 while it is not met."""
        form = TermsSerializer(data=request.data)
        if not form.is_valid():
            raise ActionError(" ".join(f"{name}: {errors[0]}" for name, errors in form.errors.items()))
        expectation, is_new = expectations.announce(actor(request), now=timezone.now(), **form.validated_data)
        location = request.build_absolute_uri(f"{request.path}/{expectation.pk}")
        return Response(self.get_serializer(expectation).data, 201 if is_new else 200, headers={"Location": location})


class OneExpectation(AnswersConflicts):
    @extend_schema(responses={200: ExpectationSerializer, 404: ErrorSerializer, **ERRORS})
    def get(self, request: Request, pk: int) -> Response:
        """One expectation, with its present status."""
        return Response(ExpectationSerializer(get_object_or_404(Expectation, pk=pk), context={"request": request}).data)

    @extend_schema(responses={204: None, 404: ErrorSerializer, **CHANGE_ERRORS})
    def delete(self, request: Request, pk: int) -> Response:
        """Cancel it, unless it is met."""
        expectations.cancel(actor(request), get_object_or_404(Expectation, pk=pk), timezone.now())
        return Response(status=204)
