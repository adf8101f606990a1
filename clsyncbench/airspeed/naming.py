"""Our names as asv needs them."""

import re

from clsyncbench.drivers.variables import bracketed
from clsyncbench.model.text import slug
from clsyncbench.records.registry import HistoryKey
from clsyncbench.records.schema import Mode, Result, Target


def revision_of(run_id: str) -> str:
    return run_id.partition("-")[2]


def plain(text: str) -> str:
    """asv's pages put some names into markup and addresses as they are."""
    return re.sub(r"[^\w .,:=+@()\[\]→-]", "_", text.replace("#", "no. "))[:100]


def version_of(result: Result) -> str:
    """asv drops the results of any other version, so a changed kernel is never one of its regressions."""
    return "-".join(filter(None, (str(result.version), result.source)))


def commit_line(line: HistoryKey, target: Target) -> HistoryKey:
    """Without the branch, which asv adds itself, and which `asv compare` must see past."""
    settings = bracketed(target.variables.items())
    family = line.driver.removesuffix(settings).removeprefix(target.spec.removesuffix(settings))
    return HistoryKey(line.machine, line.device, f"git{family}{settings}")


def environment_prefix(driver: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]+", "-", f"{driver}-".replace("]-", "-"))


def environment_name(line: HistoryKey, mode: Mode, cores: str = "") -> str:
    words = (
        f"{line.driver}-{line.device}"
        + ("" if mode == "default" else f"-{mode}")
        + (f"-cores-{cores}" if cores else "")
    )
    return slug(re.sub(r"==|[ :]", "-", words.replace("]-", "-")))
