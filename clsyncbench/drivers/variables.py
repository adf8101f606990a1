"""The environment variables of SPEC[VAR=VALUE,...], and how much of them may be published."""

import hashlib
import os
import re
from collections.abc import Iterable

from clsyncbench.model.outcomes import SetupError

Variables = tuple[tuple[str, str], ...]
NAME = r"[A-Za-z_][A-Za-z0-9_]*"
# Any of these would load a second driver, or change what is built.
LOADER_VARIABLES = ("OCL_ICD_FILENAMES", "OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH", "PYOPENCL_BUILD_OPTIONS")
_SECRET_NAME = re.compile(
    r"SECRET|TOKEN|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|(?:\b|_)(?:API)?(?:KEY|PASS|AUTH|PAT)S?(?:\b|_)", re.I
)
_PATH_NAME = re.compile(r"(?:DIR|DIRECTORY|FOLDER|PATH|FILE|FILENAME|HOME|ROOT|USER|HOST|URL)S?$", re.I)
_SETTING = re.compile(r"[\w ,.+=-]{0,32}", re.ASCII)
# As in a key or a hash, and unlike a number or words.
_OPAQUE = re.compile(r"(?=[A-Za-z0-9]*\d)(?=[A-Za-z0-9]*[A-Za-z])[A-Za-z0-9]{16}")
# Shorter values occur in messages by chance.
MIN_SECRET_CHARACTERS = 4


def split_variables(text: str) -> tuple[str, Variables]:
    """A comma ends a value only before another name and "=", so CUDA_VISIBLE_DEVICES=0,1 is one setting."""
    if not (found := re.fullmatch(rf"(.+?)\s*\[\s*({NAME}=.*)\]", text, re.DOTALL)):
        return text, ()
    pairs = [setting.partition("=")[::2] for setting in re.split(rf",\s*(?={NAME}=)", found[2])]
    if len(dict(pairs)) < len(pairs):
        raise SetupError(f"driver {found[1]!r} sets one variable twice; give each value a spec of its own")
    return found[1], tuple(sorted(pairs))


def shown(name: str, value: str) -> str:
    """A short hash tells two paths apart. A secret gets none, so that a new token starts no new history."""
    if _SECRET_NAME.search(name):
        return "(hidden)"
    if _SETTING.fullmatch(value) and not (_PATH_NAME.search(name) or _OPAQUE.search(value)):
        return value
    return f"({hashlib.sha256(os.fsencode(value)).hexdigest()[:6]})"


def bracketed(variables: Iterable[tuple[str, str]]) -> str:
    settings = ",".join(f"{name}={value}" for name, value in variables)
    return f"[{settings}]" if settings else ""


def is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or re.search(r"://[^/\s]*@", value))


def without_secrets(text: str, variables: Iterable[tuple[str, str]]) -> str:
    """A driver or a build may print its environment."""
    for name, value in variables:
        if len(value) >= MIN_SECRET_CHARACTERS and (is_secret(name, value) or _OPAQUE.fullmatch(value[-16:])):
            text = text.replace(value, "(hidden)")
    return text
