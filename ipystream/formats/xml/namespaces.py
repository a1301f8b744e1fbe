"""Makes a start tag legal: its name, its attributes, and the namespace prefixes that it uses."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from ipystream.formats.repairs import RepairLog, quoted
from ipystream.formats.xml.characters import legal_name, legal_part, mend_value, resolve
from ipystream.formats.xml.tags import Attribute, StartTag

_XML = "http://www.w3.org/XML/1998/namespace"
_RESERVED = (_XML, "http://www.w3.org/2000/xmlns/")
_PLAIN = r"(?:[\w.~!$&'()*+,;=-]|%[0-9a-fA-F]{2})"
_PATH = rf"(?:{_PLAIN}|[:@/])*"
_URI = re.compile(
    rf"""(?:[A-Za-z][A-Za-z0-9+.-]*:|(?![^/?\#]*:))
        (?://(?:(?:{_PLAIN}|:)*@)?(?:{_PLAIN}*|\[[0-9a-fA-F:.]+\])(?::[0-9]{{1,9}})?(?:/{_PATH})?
            |(?!//){_PATH})
        (?:\?(?:{_PLAIN}|[:@/?])*)?(?:\#(?:{_PLAIN}|[:@/?])*)?""",
    re.VERBOSE | re.ASCII,
)
_FOREIGN_SPACE = re.compile(r"[^\S \t\r\n]")
_NOT_IN_URN = re.compile(r"[^A-Za-z0-9._-]")


class Scope:
    """The prefixes that are declared where reading stands. Positions index the whole text."""

    def __init__(self, log: RepairLog) -> None:
        self._log = log
        self._addresses: defaultdict[str, list[str]] = defaultdict(list, xml=[_XML])
        self._ids: set[str] = set()

    def enter(self, name: str, tag: StartTag, written: str, position: int) -> tuple[str, list[str]]:
        """Return the tag as legal markup, and the prefixes to `leave` when its element ends."""
        log = self._log
        offset, faults_before = position - tag.start, len(log.faults)
        for place, message in tag.faults:
            log.fix(offset + place, message)
        if name != tag.name:
            log.fix(position, f"renamed the element {quoted(tag.name)} to {quoted(name)}")
        if tag.is_cut:
            log.cut(position, f"finished the tag {quoted(written)}")
            if tag.attributes and tag.attributes[-1].value is None:
                tag.attributes.pop()
        values = self._unique(tag.attributes, offset)
        declared = self._declare_all(name, values, position)
        self._rename_clashes(values, position)
        if len(log.faults) > faults_before or tag.is_cut or _FOREIGN_SPACE.search(written):
            attributes = "".join(f' {key}="{value}"' for key, value in values.items())
            written = f"<{name}{attributes}{'/' if tag.is_empty else ''}>"
        return written, declared

    def leave(self, prefixes: Sequence[str]) -> None:
        for prefix in prefixes:
            self._addresses[prefix].pop()

    def _declare_all(self, name: str, values: dict[str, str], position: int) -> list[str]:
        """Return the prefixes that a tag declares, after adding any that it uses undeclared."""
        declared: list[str] = []
        for key in values:
            if key == "xmlns" or key.startswith("xmlns:"):
                values[key] = self._declare(key[6:], values[key], position, declared)
        for prefix in dict.fromkeys(key.split(":")[0] for key in (name, *values) if ":" in key):
            if prefix != "xmlns" and not self._addresses[prefix]:
                self._log.fix(position, f"declared the namespace prefix {quoted(prefix)}")
                values[f"xmlns:{prefix}"] = self._declare(prefix, _urn(prefix), position, declared)
        return declared

    def _unique(self, attributes: list[Attribute], offset: int) -> dict[str, str]:
        values: dict[str, str] = {}
        repeats: Counter[str] = Counter()
        for written, text, name_start, value_start in attributes:
            position = offset + name_start
            name = legal_name(written).replace("xmlns:xmlns", "xmlns_xmlns")
            if name != written:
                self._log.fix(position, f"renamed the attribute {quoted(written)} to {name}")
            if text is None:
                self._log.fix(position, f"gave the attribute {quoted(name)} an empty value")
            value = mend_value(text or "", offset + value_start, self._log)
            if values.get(name) == value:
                self._log.fix(position, f"removed a repeat of the attribute {quoted(name)}")
                continue
            free = name
            while free in values:
                repeats[name] += 1
                free = f"{name}_{repeats[name] + 1}"
            if free != name:
                self._log.fix(position, f"renamed a second attribute {quoted(name)} to {free}")
            values[free] = value
        return values

    def _declare(self, prefix: str, markup: str, position: int, declared: list[str]) -> str:
        address = resolve(markup)
        is_legal = address not in _RESERVED and _URI.fullmatch(address) and (address or not prefix)
        if (address != _XML) if prefix == "xml" else not is_legal:
            self._log.fix(position, f"replaced the illegal namespace {quoted(address)}")
            markup = address = _XML if prefix == "xml" else _urn(address or prefix)
        self._addresses[prefix].append(address)
        declared.append(prefix)
        return markup

    def _rename_clashes(self, values: dict[str, str], position: int) -> None:
        """Two prefixes for one namespace give one name, and an `xml:id` must be unique."""
        seen = set()
        for key in [key for key in values if ":" in key and not key.startswith("xmlns:")]:
            prefix, local = key.split(":")
            expanded = self._addresses[prefix][-1], local
            if expanded in seen or (key == "xml:id" and not self._is_new_id(values[key])):
                free = f"{prefix}_{local}"
                while free in values:
                    free += "_"
                self._log.fix(position, f"renamed the attribute {quoted(key)} to {free}")
                values[free] = values.pop(key)
            seen.add(expanded)

    def _is_new_id(self, value: str) -> bool:
        is_new = value.isascii() and legal_part(value) == value and value not in self._ids
        self._ids.add(value)
        return is_new


def _urn(name: str) -> str:
    return "urn:undeclared:" + _NOT_IN_URN.sub(lambda char: f"-{ord(char[0]):x}-", name)


def element_name(written: str) -> str:
    """Return a legal name for an element, whose prefix cannot be `xmlns`."""
    name = legal_name(written)
    return name.replace(":", "_") if name.startswith("xmlns:") else name
