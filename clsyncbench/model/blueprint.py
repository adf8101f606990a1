"""All that a C program needs to repeat a case's timed loop, as one worker had set it up."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SharedMemoryPlan:
    """`route` and `flags` say how a mapped buffer is made."""

    kind: str
    size: int
    route: str = ""
    flags: int = 0


@dataclass(frozen=True)
class Blueprint:
    """`loop` names the host's side, and `settings` are its own. `files` are shipped kernels, the program's first.

    `integers` has the kernel's integer arguments by their place. `mailbox_starts` are in words.
    """

    loop: str
    settings: dict[str, int | str]
    files: tuple[str, ...]
    kernel: str
    options: str
    integers: dict[int, int]
    items: int
    group: int
    memory: SharedMemoryPlan | None = None
    mailbox_starts: tuple[int, ...] = ()
