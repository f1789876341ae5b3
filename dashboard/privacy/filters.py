from django.utils.translation import gettext_lazy as _
from django_filters import ChoiceFilter

from dashboard.common.filters import FilterSet
from dashboard.privacy.text import STAGES


class ErasureFilter(FilterSet):
    stage = ChoiceFilter(label=_("Status"), choices=[(stage.value, word) for stage, (word, _tone) in STAGES.items()])
