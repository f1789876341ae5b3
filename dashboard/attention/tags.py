from django import template
from django.utils import timezone

from ingest.actions import workers

register = template.Library()


@register.simple_tag
def why_jobs_wait() -> str:
    return workers.why_jobs_wait(timezone.now())
