"""Compiles the translations into every wheel, the editable one of a checkout included. It needs no gettext program."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileTranslations(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = TemporaryDirectory()
        for number, catalog in enumerate(Path(self.root).glob("dashboard/locale/*/LC_MESSAGES/*.po")):
            compiled = Path(self.scratch.name, f"{number}.mo")
            with catalog.open("rb") as source, compiled.open("wb") as target:
                write_mo(target, read_po(source, abort_invalid=True))
            build_data["force_include"][str(compiled)] = str(catalog.relative_to(self.root).with_suffix(".mo"))

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
