from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter, ChoiceFilter

from dashboard.common.filters import FilterSet
from ingest.models.people import Role


class UserFilter(FilterSet):
    username = CharFilter(label=_("Username"), lookup_expr="icontains")
    role = ChoiceFilter(label=_("Role"), choices=Role.choices)
