"""A Markdown table as records. Each cell holds the text that the page shows for it."""

from __future__ import annotations

from collections.abc import Iterator
from html.parser import HTMLParser
from itertools import islice
from urllib.parse import unquote

from ipystream.formats.markdown.block.nodes import Ending
from ipystream.formats.markdown.block.tables import split_row
from ipystream.formats.markdown.drawing.rows import cell_html, split_cells
from ipystream.formats.markdown.drawing.text import InlineContext
from ipystream.formats.markdown.inline.scan import SPECIAL, References
from ipystream.formats.repairs import CUT
from ipystream.formats.table.lines import RULE, Cell, Gap, LineTable, Verdict, lines_of
from ipystream.formats.table.records import Record
from ipystream.model.annotations import UNANNOTATED, Annotations, Located, located
from ipystream.model.options import Options
from ipystream.model.patterns import pattern

_MOST_CELL_LINES = 20
_NO_ROW = pattern(r"[^|\n]{40}")  # where rows start with a pipe, prose need not wait for its end
_PIPE_ROW = pattern(r"[ \t]*\|.*\|\s*")
_SHORT_RULE = pattern(r"[\s|:]*-[\s|:-]*")
_TEX = pattern(r"\A\\[(\[]|\\[)\]]\Z")


class PipeTable(LineTable):
    _may_be_nameless = True

    def __init__(self, options: Options, annotations: Annotations, *, fenced: bool) -> None:
        super().__init__(options, annotations, fenced=fenced)
        self.links: dict[str, dict[str, str]] = {}  # those that the Markdown around it defines
        references = References(self.links)
        references.complete = True
        self._plain = InlineContext(options, references, UNANNOTATED)
        self._annotated = InlineContext(options, references, annotations)
        self._chat = options.dialect == "chat"
        self._starts_with_pipe = self._ends_with_pipe = False

    def fits(self, line: str) -> bool:
        if not (_PIPE_ROW.fullmatch(line) or ("|" in line and not self._starts_with_pipe)):
            return False
        return len(split_row(line.lstrip(), chat=self._chat)) == len(self._header)

    def _judge(self, text: str, start: int) -> tuple[Verdict, str]:
        is_apart = bool(self._header) and self._gap is not Gap.NONE
        if is_apart and self._starts_with_pipe and (words := _NO_ROW.match(text, start)):
            return Verdict.PROSE, words[0] + "…"
        lines = self._lines(text, start)
        line = next(lines)
        if line[0] == "+" and RULE.fullmatch(line) and "|" not in line:
            return Verdict.ROW, line
        if "|" not in line:  # Markdown makes it a row, under rows that start with no pipe
            is_prose = is_apart or self._starts_with_pipe or not self._header
            return Verdict.PROSE if is_prose else Verdict.UNCLEAR, line
        if is_apart and self._is_rule(line):
            return Verdict.PROSE if self._gap is Gap.PROSE else Verdict.ROW, line
        if is_apart:
            values = [cell.value for cell in self._cells(line, 0)]
            fits = len(values) == len(self._header)
            is_repeated = self._repeats_header(values) and self._gap is Gap.BLANK
            below = next(filter(str.strip, islice(lines, 2)), "")
            if "|" in below and RULE.fullmatch(below) and self.records.count and not is_repeated:
                return Verdict.HEADER, line
            if not (line.lstrip().startswith("|") or (fits and not self._starts_with_pipe)):
                return Verdict.UNCLEAR, line
            if self._gap is Gap.PROSE and not fits:
                return Verdict.HEADER, line
        elif self._ends_with_pipe and not line.rstrip().endswith("|"):
            return Verdict.ROW, line + _rest_of_row(lines)
        return Verdict.ROW, line

    def _is_rule(self, line: str) -> bool:
        """Single dashes count only right under the header. Further down they are empty values."""
        is_first = not (self._is_underlined or self.records.closed)
        return bool(RULE.fullmatch(line) or (is_first and _SHORT_RULE.fullmatch(line)))

    def _start(self, line: str, position: int) -> None:
        self._starts_with_pipe = line.lstrip().startswith("|")
        self._ends_with_pipe = _is_closed(line)

    def _cells(self, line: str, position: int, ending: Ending = Ending.EXACT) -> list[Cell]:
        row = line.lstrip(" \t")
        pieces = split_cells(located(row, position + len(line) - len(row)), ending, self._chat)
        return [self._cell(each, ending if each is pieces[-1] else Ending.EXACT) for each in pieces]

    def _cell(self, pieces: list[Located], ending: Ending) -> Cell:
        value, html = pieces[0].strip(), ""
        start = pieces[0].offset + pieces[0].find(value)
        end = start + len(value)
        if self._annotations or SPECIAL.search(value):
            html = cell_html(self._annotated, pieces, ending, draft=ending is Ending.OPEN)
            unannotated = cell_html(self._plain, pieces, ending) if self._annotations else html
            value = _TextOf(unannotated).text
            html = html or " "  # a mark that is still open shows as nothing
        return Cell(value, start, end, html)

    def _open_cells(self, line: str, position: int) -> list[Cell]:
        is_row = line.lstrip().startswith("|") or ("|" in line and not self._starts_with_pipe)
        has_words = any(map(str.isalnum, line))  # or it may be a row of dashes
        return self._cells(line, position, Ending.OPEN) if is_row and has_words else []

    def _check(self, record: Record, line: str, cells: list[Cell], *, is_cut: bool) -> None:
        if is_cut and not (len(cells) >= len(self._header) and _is_closed(line)):
            record.errors[None] = CUT
        elif self._ends_with_pipe and not (_is_closed(line) or line.endswith("\n")):
            record.remarks.append("has no closing pipe, and may be cut short")
        if "\n" in line.rstrip():
            record.remarks.append("runs over several lines")


def starts_pipes(head: str, above: str, *, ended: bool) -> bool:
    """Say whether a line with a pipe in it is a header: dashes or a row stand under it."""
    if "|" in above:  # a row of a table that Markdown has begun
        return False
    lines = lines_of(head, 0, ended=ended)
    first = next(lines, "")
    below = next(filter(str.strip, islice(lines, 2)), "")
    if _is_underline(below):
        return True
    are_rows = _PIPE_ROW.fullmatch(first) and _PIPE_ROW.fullmatch(below)
    return bool(are_rows) and not _is_underline(next(lines, ""))  # or it is a title


def _is_underline(line: str) -> bool:
    return "|" in line and bool(RULE.fullmatch(line) or _SHORT_RULE.fullmatch(line))


def _is_closed(row: str) -> bool:
    return row.rstrip().endswith("|") and not row.rstrip().endswith("\\|")


def _rest_of_row(lines: Iterator[str]) -> str:
    """Return the lines up to a row's closing pipe, where a cell has line ends in it."""
    rest = ""
    for line in islice(lines, _MOST_CELL_LINES):
        if not line.strip() or _PIPE_ROW.fullmatch(line) or line.startswith("| "):
            break
        rest += line
        if line.rstrip().endswith("|"):
            return rest
    return ""


class _TextOf(HTMLParser):
    """The text of a cell's HTML. `page/scripts/table.js` does the same for the Copy button."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self._open: list[tuple[str, dict[str, str | None], list[str]]] = [("", {}, [])]
        self.feed(html.replace("<br>\n", "<br>"))
        self.close()
        self.text = "".join(self._open[0][2]).strip()

    def handle_data(self, data: str) -> None:
        self._open[-1][2].append(data)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._open.append((tag, dict(attrs), []))
        if tag in ("br", "img"):
            self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        tag, attributes, pieces = self._open.pop()
        text, classes = "".join(pieces), (attributes.get("class") or "").split()
        if tag == "br":
            text = "\n"
        elif tag in ("p", "li"):
            text += "\n"
        elif tag in ("a", "img"):
            text = _with_address(text or attributes.get("alt") or "", attributes)
        elif tag == "sup" and not text.startswith("["):
            text = f"^{text}"  # or 10³ would read as 103
        elif "ips-tex" in classes:
            text = _TEX.sub("", text)
        elif "ips-mathml" in classes or "ips-limit" in classes:
            text = ""
        self.handle_data(text)


def _with_address(text: str, attributes: dict[str, str | None]) -> str:
    address = attributes.get("href") or attributes.get("src") or ""
    is_shown = any(
        each.removeprefix(scheme) == text
        for each in (address, unquote(address))
        for scheme in ("", "mailto:", "http://", "https://")
    )
    return text if is_shown or address.startswith("data:") or not address else f"{text} ({address})"
