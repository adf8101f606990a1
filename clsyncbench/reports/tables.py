"""A table of plain text, and its terminal and Markdown forms. The site's templates give it a third."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from clsyncbench.model.text import markdown, one_line, printable


@dataclass(frozen=True)
class Table:
    """A row may be short: its last cell, a reason, then takes the room of the missing ones.

    The first `naming` cells of a row say what it is about. On a page, `anchors` give the rows their addresses, and the
    `logs`, each with a title, are folded away.
    """

    title: str
    headers: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    sentences: Sequence[str] = ()
    commands: Sequence[str] = ()  # Shown as they are, line by line.
    logs: Sequence[tuple[str, str]] = ()
    naming: int = 1
    anchors: Sequence[str] = ()


def _verbatim(table: Table) -> list[str]:
    return [
        line
        for command in (*table.commands, *(text for _, text in table.logs))
        for line in printable(command).splitlines()
    ]


def _plain(table: Table) -> str:
    rows = [[one_line(cell) for cell in row] for row in ([table.headers] if any(table.headers) else []) + [*table.rows]]
    widths = [
        max((len(row[column]) for row in rows if column < len(row) - 1), default=0)
        for column in range(len(table.headers))
    ]
    lines = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=False)).rstrip() for row in rows]
    return "\n".join(
        [
            one_line(table.title),
            *(f"  {line}" for line in [*map(one_line, table.sentences), *lines, *_verbatim(table)]),
        ]
    )


def as_text(tables: Iterable[Table]) -> str:
    return "\n\n".join(map(_plain, tables))


def _marked_down(table: Table, level: int) -> str:
    parts = [f"{'#' * level} {markdown(table.title)}", *map(markdown, table.sentences)]
    if table.rows:
        rows = [
            [*map(markdown, table.headers)],
            ["---"] * len(table.headers),
            *([*map(markdown, row)] for row in table.rows),
        ]
        parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    if table.commands or table.logs:
        parts.append("\n".join(f"    {line}" for line in _verbatim(table)))
    return "\n\n".join(parts)


def as_markdown(tables: Iterable[Table]) -> str:
    return "\n\n".join(_marked_down(table, 3 if index else 2) for index, table in enumerate(tables)) + "\n"
