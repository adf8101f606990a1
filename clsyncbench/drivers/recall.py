"""Records hold no paths or commands. So that a printed command can name them, this machine's cache remembers them."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from clsyncbench.drivers.spec import SYSTEM, SYSTEM_32, Spec, build_option, parse_spec
from clsyncbench.host.cache import cache_folder
from clsyncbench.model.outcomes import SetupError
from clsyncbench.records.identity import Build


def _note(alias: str, library_hash: str) -> Path:
    return cache_folder() / "paths" / hashlib.sha256(f"{alias} {library_hash}".encode()).hexdigest()[:24]


def remember(spec: Spec, library_hash: str) -> None:
    with suppress(OSError, UnicodeError):
        (note := _note(spec.stored_alias, library_hash)).parent.mkdir(parents=True, exist_ok=True)
        text = str(spec.path) if spec.name == SYSTEM_32 else spec.text
        note.write_bytes(msgspec.json.encode([text, *build_option([spec])[1:]]))


def recall(alias: str, build: Build) -> Spec | None:
    """None for a path or a repository that this machine has not measured."""
    with suppress(OSError, msgspec.DecodeError, SetupError):
        if alias == SYSTEM or (build.is_package and "[" not in alias):
            return parse_spec(alias)
        text, *command = msgspec.json.decode(_note(alias, build.hash).read_bytes(), type=list[str])
        spec = Spec(SYSTEM_32, path=Path(text)) if alias == SYSTEM_32 else parse_spec(text, *command)
        return replace(spec, source=replace(spec.source, revision=build.commit)) if spec.source else spec
    return None
