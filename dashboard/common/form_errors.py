"""A form's errors as a refusal, and a refusal as a form's error."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.forms import BaseForm

from ingest.actions.errors import ActionError


def checked(form: BaseForm) -> dict[str, Any]:
    """The values of a form that has no page to show its errors on."""
    if not form.is_valid():
        raise ActionError(" ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()))
    return form.cleaned_data


@contextmanager
def errors_shown_on(form: BaseForm) -> Iterator[None]:
    """A refusal ends the block, and the form can be shown again with it and with what was typed."""
    try:
        yield
    except ActionError as refusal:
        form.add_error(None, str(refusal))
