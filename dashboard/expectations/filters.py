from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter, ChoiceFilter

from dashboard.common import badges
from dashboard.common.filters import FilterSet, SourceFilter
from dashboard.expectations import text
from ingest.models.expectations import Expectations
from ingest.rules.facts import Direction


class ExpectationFilter(FilterSet):
    time_field = "due_at"

    external_id = CharFilter(label=_("External id"))
    status = ChoiceFilter(label=_("Status"), choices=list(text.STATUS_WORDS.items()), method="in_status")
    direction = ChoiceFilter(label=_("Direction"), choices=badges.choices(Direction))
    source = SourceFilter()

    def in_status(self, expectations: Expectations, name: str, status: str) -> Expectations:
        return expectations.in_status(status, timezone.now())
