"""Applies a migration's operations as Django does, but builds only the model classes that each one needs.

Django builds every related model again for each operation, and here nearly all are related, through the source. That
was nine tenths of the time that a new database took.
"""

from collections.abc import Iterable
from typing import Any

from django.db.migrations import AddField, AlterField, AlterUniqueTogether, CreateModel
from django.db.migrations.operations.models import IndexOperation
from django.db.migrations.state import ProjectState
from django.db.migrations.utils import field_is_referenced, resolve_relation

from ingest.backend.operations import BuildIndex

Key = tuple[str, str]


def apply(operations: Iterable[Any], app_label: str, state: ProjectState, editor: Any) -> ProjectState:
    """Returns the state after them, and leaves `state` as it is."""
    for operation in operations:
        before, state = state, _copy(state, state.models)
        operation.state_forwards(app_label, state)
        needed = (_copy(one, _needed(operation, app_label, one)) for one in (before, state))
        operation.database_forwards(app_label, editor, *needed)
    return state


def _needed(operation: Any, app_label: str, state: ProjectState) -> Iterable[Key]:
    """An operation that changes nothing which another table points to needs its model, and those that it points to."""
    if isinstance(operation, CreateModel | AlterUniqueTogether):
        name = operation.name
    elif isinstance(operation, AddField | IndexOperation | BuildIndex) or (
        isinstance(operation, AlterField) and not _is_referenced(operation, app_label, state)
    ):
        name = operation.model_name  # type: ignore[union-attr]
    else:
        return state.models
    found: set[Key] = set()
    waiting = [(app_label, name.lower())]
    while waiting:
        if (key := waiting.pop()) in state.models and key not in found:
            found.add(key)
            model: Any = state.models[key]
            relations = [field.remote_field for field in model.fields.values() if field.is_relation]
            targets = [*model.bases, *(getattr(one, end, None) for one in relations for end in ("model", "through"))]
            waiting += [resolve_relation(target, *key) for target in targets if isinstance(target, str)]
    return found


def _is_referenced(operation: AlterField, app_label: str, state: ProjectState) -> bool:
    model = app_label, operation.model_name_lower
    return field_is_referenced(state, model, (operation.name, state.models[model].fields[operation.name]))


def _copy(state: ProjectState, keys: Iterable[Key]) -> ProjectState:
    """Its classes are built only if they are asked for."""
    return ProjectState({key: state.models[key].clone() for key in keys}, state.real_apps)
