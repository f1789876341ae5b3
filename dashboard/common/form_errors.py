"""Turns a form's errors into an ActionError, and back."""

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
    """An ActionError ends the block and becomes the form's error, so the page keeps what was typed."""
    try:
        yield
    except ActionError as refusal:
        form.add_error(None, str(refusal))
