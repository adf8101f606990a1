"""What the user types after --driver."""

import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from clsyncbench.model.outcomes import SetupError

SYSTEM, SYSTEM_32 = "system", "system32"
# Fixed, so that the same command measures the same driver until clsyncbench itself is upgraded.
DEFAULT_VERSIONS = {"intel": "2026.2.1", "pocl": "7.1"}
FORMS = "system, intel[==VERSION], pocl[==VERSION], a path, or NAME=PATH"


@dataclass(frozen=True)
class Spec:
    """`alias` is all that a record keeps of it."""

    text: str
    alias: str
    package: str = ""
    version: str = ""
    path: Path | None = None


def parse_spec(text: str) -> Spec:
    text = text.strip()
    if text == SYSTEM:
        return Spec(text, SYSTEM)
    if found := re.fullmatch(r"(intel|pocl)(?:==(\d[0-9a-z.]*))?", text):
        return Spec(text, text, found[1], found[2] or DEFAULT_VERSIONS[found[1]])
    named = re.fullmatch(r"([A-Za-z0-9][\w.+-]*)=([^=].*)", text)
    where = named[2] if named else text
    if named and named[1] in (SYSTEM, SYSTEM_32, *DEFAULT_VERSIONS):
        raise SetupError(f"driver {text!r}: write {named[1]}==VERSION for a version, or give the path another name")
    # A path that has gone is no typing error: it is last night's failed build, and must be recorded.
    if not (where and ("/" in where or re.search(r"\.(icd|so[.\d]*)$", where) or os.path.exists(where))):  # noqa: PTH110 (Path raises on a long name)
        raise SetupError(f"unknown driver {text!r}; a driver is {FORMS}")
    try:
        path = Path(where).expanduser().absolute()
    except RuntimeError:
        raise SetupError(f"driver {text!r}: there is no such user's home folder") from None
    return Spec(text, named[1] if named else f"path-{hashlib.sha256(bytes(path)).hexdigest()[:6]}", path=path)


def parse_specs(texts: Iterable[str]) -> list[Spec]:
    specs: dict[str, Spec] = {}
    for spec in map(parse_spec, texts):
        if specs.setdefault(spec.alias, spec).path != spec.path:
            raise SetupError(f"two drivers are named {spec.alias!r}; give each path a name of its own")
    return list(specs.values())
