from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import OuterRef
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from dashboard.api import serializers
from dashboard.api.filters import FeedFilter, ItemFilter, StrictFilters, check_query
from dashboard.api.paging import FeedPagination, KeysetPagination, StatementPagination
from dashboard.common.access import actor
from dashboard.common.bodies import body_response
from dashboard.common.masking import masker_for
from dashboard.deliveries.filters import DeliveryFilter
from dashboard.events.filters import EventFilter
from dashboard.payments.filters import PaymentFilter
from dashboard.payments.text.answer import answer
from dashboard.runs.filters import ApiRunFilter
from dashboard.statement.filters import StatementForm
from ingest.actions import backlog, feed
from ingest.models.attention import Item
from ingest.models.changes import Change
from ingest.models.deliveries import Delivery
from ingest.models.events import AnyReading, Event
from ingest.models.payments import Payment
from ingest.models.runs import Run

ERRORS = dict.fromkeys((400, 401, 403, 503), serializers.ErrorSerializer)


class List(ListAPIView):
    filter_backends = [StrictFilters]
    pagination_class = KeysetPagination
    errors = ERRORS
    serializer_class: Any
    sort: str

    def __init_subclass__(cls) -> None:
        extend_schema(responses={200: cls.serializer_class(many=True), **cls.errors})(cls)


_READ_AS = AnyReading.objects.filter(delivery=OuterRef("pk")).order_by("position").values("event")


class Deliveries(List):
    """Every request to the endpoint, newest first."""

    queryset = (
        Delivery.objects.select_related("source", "reading")
        .annotate(read_as=ArraySubquery(_READ_AS))
        .defer("body", "headers")
    )
    serializer_class = serializers.DeliverySerializer
    filterset_class = DeliveryFilter
    sort = "-received_at"


class Events(List):
    """What happened, once each, newest first."""

    queryset = Event.objects.with_status().select_related("source").defer("stored_facts", "part")
    serializer_class = serializers.EventSerializer
    filterset_class = EventFilter
    sort = "-received_at"


class Payments(List):
    """What the events add up to, newest first."""

    queryset = Payment.objects.select_related("source")
    serializer_class = serializers.PaymentSerializer
    filterset_class = PaymentFilter
    sort = "-id"


class OnePayment(APIView):
    """One payment. For one that has joined another, the answer is that other, under its own id."""

    @extend_schema(responses={200: serializers.AnsweredPaymentSerializer, 404: serializers.ErrorSerializer, **ERRORS})
    def get(self, request: Request, pk: int) -> Response:
        found = get_object_or_404(Payment.with_merged.select_related("source", "merged_into"), pk=pk)
        payment = found.merged_into or found
        if not payment.is_current:
            return Response({"detail": "A rebuild left this payment with no events."}, status=404)
        payment.answer = answer(payment, timezone.now(), masker_for(request, payment))  # type: ignore[attr-defined]
        data = serializers.AnsweredPaymentSerializer(payment, context={"request": request}).data
        return Response(data, headers={"Content-Location": str(payment.pk)})


class Changes(List):
    """The journal, oldest first. A reader that keeps its cursor sees each change once."""

    queryset = Change.objects.prefetch_related("source")
    serializer_class = serializers.ChangeSerializer
    filterset_class = FeedFilter
    pagination_class = FeedPagination
    errors = {409: serializers.ErrorSerializer, **ERRORS}

    def handle_exception(self, error: Any) -> Response:
        if isinstance(error, feed.UndoneCursorError):
            return Response({"detail": str(error)}, status=409)
        return super().handle_exception(error)


@extend_schema(
    parameters=[
        OpenApiParameter("source", str),
        OpenApiParameter("since", OpenApiTypes.DATE, description="By default, the first of `until`'s month."),
        OpenApiParameter("until", OpenApiTypes.DATE, description="By default, today. At most a year after `since`."),
    ]
)
class Statement(List):
    """The journal added up by day, source, account and currency, oldest first. For finance or an admin."""

    serializer_class = serializers.StatementLineSerializer
    pagination_class = StatementPagination
    filter_backends = []

    def get_queryset(self) -> Any:
        form = StatementForm(self.request.GET)
        check_query(self.request, form, StatementPagination.parameter)
        return form.selection


class Attention(List):
    """What needs or needed a person, newest first."""

    queryset = Item.objects.select_related("source", "payment__source", "taken_by")
    serializer_class = serializers.ItemSerializer
    filterset_class = ItemFilter
    sort = "-id"


class Runs(List):
    """Each handler's work on each event or, with `of=changes`, on each change. Newest first."""

    queryset = Run.objects.select_related("handler")
    serializer_class = serializers.RunSerializer
    filterset_class = ApiRunFilter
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
