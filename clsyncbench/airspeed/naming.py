"""Our names as asv needs them."""

import re

from clsyncbench.model.text import slug
from clsyncbench.records.registry import HistoryKey
from clsyncbench.records.schema import Mode, Result


def revision_of(run_id: str) -> str:
    return run_id.partition("-")[2]


def plain(text: str) -> str:
    """asv's pages put some names into markup and addresses as they are."""
    return re.sub(r"[^\w .,:=+()→-]", "_", text.replace("#", "no. "))[:100]


def version_of(result: Result) -> str:
    """asv drops the results of any other version, so a changed kernel is never one of its regressions."""
    return "-".join(filter(None, (str(result.version), result.source)))


def environment_name(line: HistoryKey, mode: Mode, cores: str = "") -> str:
    words = (
        f"{line.driver}-{line.device}"
        + ("" if mode == "default" else f"-{mode}")
        + (f"-cores-{cores}" if cores else "")
    )
    return slug(re.sub(r"==|[ :]", "-", words))
