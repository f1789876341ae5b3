from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from dashboard.api import serializers
from dashboard.api.paging import KeysetPagination
from dashboard.common.access import actor
from dashboard.common.bodies import body_response
from dashboard.deliveries.filters import DeliveryFilter
from dashboard.events.filters import EventFilter
from dashboard.payments.filters import PaymentFilter
from dashboard.runs.filters import RunFilter
from ingest.actions import backlog
from ingest.actions.errors import ActionError
from ingest.models.deliveries import Delivery
from ingest.models.events import Event
from ingest.models.payments import Payment
from ingest.models.runs import Run

ERRORS = dict.fromkeys((400, 401, 403, 503), serializers.ErrorSerializer)


class Filters(DjangoFilterBackend):
    def filter_queryset(self, request: Request, queryset: QuerySet[Any], view: Any) -> QuerySet[Any]:
        filters = self.get_filterset(request, queryset, view)
        # A misspelt or empty filter would otherwise answer with every row.
        if unknown := sorted(set(request.GET) - {*filters.filters, "limit", "cursor"}):
            raise ActionError(f"{unknown[0]}: There is no such filter. Use {', '.join(filters.filters)}.")
        if empty := [name for name in request.GET if not request.GET.get(name, "").strip() and name != "q"]:
            raise ActionError(f"{empty[0]}: Give a value, or leave it out.")
        if filters.errors:
            raise ActionError(" ".join(f"{name}: {errors[0]}" for name, errors in filters.errors.items()))
        return filters.qs


class List(ListAPIView):
    filter_backends = [Filters]
    pagination_class = KeysetPagination
    sort: str

    def __init_subclass__(cls) -> None:
        extend_schema(responses={200: cls.serializer_class(many=True), **ERRORS})(cls)


class Deliveries(List):
    """Every request to the endpoint, newest first."""

    queryset = Delivery.objects.select_related("source", "reading").defer("body", "headers")
    serializer_class = serializers.DeliverySerializer
    filterset_class = DeliveryFilter
    sort = "-received_at"


class Events(List):
    """What happened, once each, newest first."""

    queryset = Event.objects.with_status().select_related("source").defer("stored_facts")
    serializer_class = serializers.EventSerializer
    filterset_class = EventFilter
    sort = "-received_at"


class Payments(List):
    """What the events add up to, newest first."""

    queryset = Payment.objects.select_related("source")
    serializer_class = serializers.PaymentSerializer
    filterset_class = PaymentFilter
    sort = "-id"


class Runs(List):
    """Each handler's work on each event, newest first."""

    queryset = Run.objects.select_related("handler")
    serializer_class = serializers.RunSerializer
    filterset_class = RunFilter
    sort = "-id"


class Body(APIView):
    """The exact bytes of a delivery, for an operator or an admin. Each download is audited."""

    @extend_schema(
        responses={(200, "application/octet-stream"): OpenApiTypes.BINARY, 404: serializers.ErrorSerializer, **ERRORS}
    )
    def get(self, request: Request, pk: int) -> HttpResponse:
        return body_response(actor(request), get_object_or_404(Delivery, pk=pk))


class Status(APIView):
    """How much work is waiting."""

    @extend_schema(responses={200: serializers.StatusSerializer, **ERRORS})
    def get(self, request: Request) -> Response:
        return Response({"backlog": backlog.measure(timezone.now()).total})
