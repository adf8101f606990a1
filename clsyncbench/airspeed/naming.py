"""Our names as asv needs them."""

import re

from clsyncbench.model.text import slug
from clsyncbench.records.identity import HistoryKey
from clsyncbench.records.schema import Mode


def revision_of(run_id: str) -> str:
    return run_id.partition("-")[2]


def plain(text: str) -> str:
    """asv's pages put some names into markup and addresses as they are."""
    return re.sub(r"[^\w .,:=+()→-]", "_", text.replace("#", "no. "))[:100]


def environment_name(line: HistoryKey, mode: Mode) -> str:
    words = f"{line.driver}-{line.device}" + ("" if mode == "default" else f"-{mode}")
    return slug(re.sub(r"==|[ :]", "-", words))
