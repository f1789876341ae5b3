from django import forms
from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter, ChoiceFilter

from dashboard.audit.text import ACTIONS
from dashboard.common.filters import FilterSet
from ingest.models.audit import Via


class AuditFilter(FilterSet):
    time_field = "at"

    actor = CharFilter(label=_("Who"))
    action = CharFilter(label=_("Action"), widget=forms.Select(choices=[("", _("Any")), *ACTIONS.items()]))
    via = ChoiceFilter(label=_("Through"), choices=Via.choices)
    subject = CharFilter(label=_("Subject"))
    subject_type = CharFilter(label=_("Subject"), widget=forms.HiddenInput)
    subject_id = CharFilter(label=_("Id"), widget=forms.HiddenInput)
