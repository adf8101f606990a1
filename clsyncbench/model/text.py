"""Keep users' and drivers' text as text, wherever it is put."""

import hashlib
import re

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
MAX_REASON_CHARACTERS = 2000


def printable(text: str) -> str:
    """Without anything that a terminal would obey, or that XML or UTF-8 cannot hold."""
    return _CONTROLS.sub(lambda found: " " if found[0] in "\t\r" else "\ufffd", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def slug(text: str) -> str:
    """A file name. Text that had to be changed gets a hash, so that two texts never share one."""
    plain = re.sub(r"[^A-Za-z0-9._-]+", "-", text).strip("-.")[:60]
    if plain == text and plain:
        return plain
    return f"{plain or 'x'}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:6]}"


def publishable(text: str) -> str:
    """A message for a record: no URL, no folder, and of a long one only its two ends."""
    if len(text) > MAX_REASON_CHARACTERS:
        half = MAX_REASON_CHARACTERS // 2
        text = f"{text[:half].rpartition(' ')[0]}\n[...]\n{text[-half:].partition(' ')[2]}"
    text = re.sub(r"/home/[^/\s'\"]+(?=['\":]|$)", "~", text)
    text = re.sub(r"\b[a-z][a-z0-9+]*://[^\s)]+", "<url>", text)
    return printable(re.sub(r"(?<![\w.])/(?:[^/\n:'\"]+/)+(?=[^/\s])", "", text))


def markdown(text: str) -> str:
    """Safe in a table's cell, and with no mention, link or tag."""
    escaped = re.sub(r"([\\`*_\[\]<>|~&$])", r"\\\1", one_line(text))
    return re.sub(r"(@|#|:(?=//)|www(?=\.))", r"\1<!-- -->", escaped)


def spreadsheet(text: str) -> str:
    return f"'{text}" if text.lstrip()[:1] in ("=", "+", "-", "@") or text[:1] in ("\t", "\r") else text
