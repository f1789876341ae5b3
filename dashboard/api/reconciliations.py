"""Reconciling with nobody at a browser."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from dashboard.api.serializers import ErrorSerializer, one_of
from dashboard.api.views import ERRORS, List
from dashboard.common.access import actor
from dashboard.common.periods import FIRST_DAY, LAST_DAY
from dashboard.reconciliations.filters import ReconciliationFilter
from dashboard.reconciliations.text import reading, reports
from ingest.actions.errors import ActionError
from ingest.actions.reconciliation import uploads
from ingest.models.reconciliations import Reconciliation, Stage
from ingest.models.sources import Source
from ingest.rules.ledger.limits import MAX_BYTES, LedgerRefused
from ingest.rules.masking import mask_text
from ingest.rules.sides import MoneyIn


@extend_schema_field(OpenApiTypes.BINARY)
class FileField(serializers.FileField):
    pass


class UploadSerializer(serializers.Serializer):
    file = FileField()
    source = serializers.ListField(min_length=1, help_text="The names of the sources.")  # type: ignore[assignment]
    since = serializers.DateField(required=False, input_formats=["%Y-%m-%d"])
    until = serializers.DateField(required=False, input_formats=["%Y-%m-%d"])
    basis = serializers.ChoiceField(["gross", "net"], required=False)
    locale = serializers.ChoiceField(["pt_BR", "es_CO", "en_US"], required=False)
    money_in = serializers.ChoiceField([side.value for side in MoneyIn], required=False)

    def validate_source(self, names: list[Any]) -> list[Source]:
        sources = [source for source in Source.objects.all() if source.name in names]
        if len(sources) < len(set(names)):
            raise serializers.ValidationError("There is no source with this name.")
        return sources

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        # A misspelt period would otherwise be reconciled as no period.
        if unknown := sorted(set(self.initial_data) - set(self.fields)):
            raise serializers.ValidationError({unknown[0]: f"There is no such field. Use {', '.join(self.fields)}."})
        for name in ("since", "until"):
            if not FIRST_DAY <= given.get(name, FIRST_DAY) <= LAST_DAY:
                raise serializers.ValidationError({name: "Write a day as 2026-11-30."})
        return given


class ReconciliationSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.SerializerMethodField()
    sources = serializers.ListField(child=serializers.CharField(), source="sources.all")
    status = serializers.SerializerMethodField()
    refusal = serializers.SerializerMethodField(help_text="Why the file could not be read.")
    differences = serializers.SerializerMethodField(
        help_text="How many lines did not match. Null until it is finished."
    )
    result = serializers.SerializerMethodField(help_text="The JSON of `recibo reconcile`, without its rows.")
    created_at = serializers.DateTimeField()

    def get_name(self, one: Reconciliation) -> str:
        return mask_text(one.name)

    @extend_schema_field(one_of(Stage))
    def get_status(self, one: Reconciliation) -> str:
        return one.stage

    def get_refusal(self, one: Reconciliation) -> str | None:
        return reading.refusal(**one.refusal) if one.refusal and one.stage == Stage.REFUSED else None

    def get_differences(self, one: Reconciliation) -> int | None:
        return one.differences if one.stage == Stage.FINISHED else None

    def get_result(self, one: Reconciliation) -> dict[str, Any] | None:
        return reports.summary(one) if one.stage == Stage.FINISHED else None


class Reconciliations(List):
    """Ledgers that were compared with payments, newest first. For finance and admins."""

    queryset = Reconciliation.objects.prefetch_related("sources")
    serializer_class = ReconciliationSerializer
    filterset_class = ReconciliationFilter
    parser_classes = [MultiPartParser]
    sort = "-id"

    @extend_schema(
        request=UploadSerializer,
        responses={202: ReconciliationSerializer, 415: ErrorSerializer, **ERRORS},
        filters=False,
    )
    def post(self, request: Request) -> Response:
        """Hand a ledger to the workers, with the choices remembered for its header. `Location` gives the result."""
        form = UploadSerializer(data=request.data)
        if not form.is_valid():
            raise ActionError(" ".join(f"{name}: {errors[0]}" for name, errors in form.errors.items()))
        sent = form.validated_data
        given = {name: sent[name] for name in ("locale", "money_in") if name in sent}
        given |= {"net": sent["basis"] == "net"} if "basis" in sent else {}
        file, period = sent["file"], (sent.get("since"), sent.get("until"))
        try:
            started = uploads.submit(
                actor(request), file.name, file.read(MAX_BYTES + 1), sent["source"], given, period, timezone.now()
            )
        except LedgerRefused as refused:
            raise ActionError(reading.refusal(refused.cause, refused.details)) from refused
        location = request.build_absolute_uri(f"{request.path}/{started.pk}")
        return Response(ReconciliationSerializer(started).data, 202, headers={"Location": location})


class OneReconciliation(APIView):
    """Ask again until its status is `finished` or `refused`."""

    @extend_schema(responses={200: ReconciliationSerializer, 404: ErrorSerializer, **ERRORS})
    def get(self, request: Request, pk: int) -> Response:
        return Response(ReconciliationSerializer(get_object_or_404(Reconciliation, pk=pk)).data)
