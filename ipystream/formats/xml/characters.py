"""Makes characters, references and names legal. Only XML's own five entities stay references."""

from __future__ import annotations

import re

from ipystream.formats.repairs import RepairLog, quoted
from ipystream.model.patterns import pattern

ILLEGAL = r"\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff"
OWN_ENTITY = "&(?:amp|lt|gt|quot|apos);"
LONGEST_NAME = 1_000

_OWN = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'"}
_ESCAPES = str.maketrans({char: reference for reference, char in _OWN.items()})
_REFERENCE = r"&(?:#[0-9]{1,32};|#[xX][0-9a-fA-F]{1,32};|[A-Za-z][A-Za-z0-9]{0,32};)"
SUSPECT = re.compile(rf"{_REFERENCE}|[&<{ILLEGAL}]")
HALF_REFERENCE = re.compile(r"&(?:#[xX]?)?[A-Za-z0-9]{0,33}\Z")
_RESOLVABLE = re.compile(_REFERENCE)
_ILLEGAL = re.compile(f"[{ILLEGAL}]")
_ASCII_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")
# XML 1.0's classes of name characters, which are slow to compile and seldom needed.
_NAME_START = (
    r"A-Z_a-z\xc0-\xd6\xd8-\xf6\xf8-\u02ff\u0370-\u037d\u037f-\u1fff\u200c\u200d\u2070-\u218f"
    r"\u2c00-\u2fef\u3001-\ud7ff\uf900-\ufdcf\ufdf0-\ufffd\U00010000-\U000effff"
)
_STARTS_NAME = pattern(f"[{_NAME_START}]")
_NOT_IN_NAME = pattern(rf"[^{_NAME_START}0-9.\xb7\u0300-\u036f\u203f\u2040-]")


def mend(written: str, position: int, log: RepairLog) -> str:
    """Return the legal form of one match of `SUSPECT`."""
    if written in _OWN:
        return written
    if written in "&<":
        log.fix(position, f"escaped a bare {written}")
        return written.translate(_ESCAPES)
    if written.startswith("&#") and _is_legal(_code_point(written)):
        if "X" in written:
            log.fix(position, f"wrote {written} in lower case")
        return written.replace("X", "x")
    if written.startswith("&#") or len(written) == 1:
        log.fix(position, f"removed {quoted(written)}, which XML does not allow")
        return ""

    from html.entities import html5

    if written[1:] in html5:
        log.fix(position, f"replaced the HTML entity {written}")
        return html5[written[1:]].translate(_ESCAPES)
    log.fix(position, f"escaped the unknown entity {written}")
    return "&amp;" + written[1:]


def mend_value(value: str, position: int, log: RepairLog) -> str:
    """Return an attribute's value, fit to stand between double quotes."""
    mended = SUSPECT.sub(lambda match: mend(match[0], position + match.start(), log), value)
    return mended.replace('"', "&quot;")


def mend_section(content: str, position: int, log: RepairLog) -> str:
    """Replace illegal characters. Removing one could join the section's terminator."""
    for match in _ILLEGAL.finditer(content):
        log.fix(position + match.start(), f"replaced {match[0]!r}, which XML does not allow")
    return _ILLEGAL.sub("\ufffd", content)


def starts_legal_reference(written: str) -> bool:
    return written.startswith("&#") or any(own.startswith(written) for own in _OWN)


def resolve(markup: str) -> str:
    """Return the characters that well-formed character data stands for."""
    if "&" not in markup:
        return markup
    return _RESOLVABLE.sub(lambda match: _OWN.get(match[0]) or chr(_code_point(match[0])), markup)


def legal_name(written: str) -> str:
    """Return the nearest name that XML with namespaces allows."""
    written = written[:LONGEST_NAME]
    if _ASCII_NAME.fullmatch(written):
        return written
    prefix, _, local = written.partition(":")
    if prefix and local:
        return f"{legal_part(prefix)}:{legal_part(local)}"
    return legal_part(written)


def legal_part(written: str) -> str:
    """Return the nearest name without a colon."""
    name = _NOT_IN_NAME.sub("_", written)
    return name if _STARTS_NAME.match(name) else "_" + name


def _code_point(reference: str) -> int:
    return int(reference[3:-1], 16) if reference[2] in "xX" else int(reference[2:-1])


def _is_legal(code_point: int) -> bool:
    return code_point <= 0x10FFFF and not _ILLEGAL.match(chr(code_point))
