"""Masks secrets, however the stream cuts them and however the model escapes them.

Text is released only once no pattern can still match in it. Matches that overlap or touch become
one mask, and in JSON a mask leaves the syntax whole.
"""

from __future__ import annotations

import heapq
import re
from collections import deque
from collections.abc import Iterable

from ipystream.model.colours import COLOUR_CODE
from ipystream.pipeline.controls import ERASE_CODE, printable
from ipystream.pipeline.redact.json_tokens import JsonToken, JsonTokenizer
from ipystream.pipeline.redact.readings import Span, visible
from ipystream.pipeline.redact.search import SecretSearch

MASK = "‹redacted›"  # not in square brackets, which Markdown and JSON would both read

# Less than this is more likely the start of any word, and gives nothing away.
_SHORTEST_CUT_SECRET = 3
_TERMINAL_CODE = re.compile(f"({COLOUR_CODE}|{ERASE_CODE})")

# The shapes of the keys that are masked by default.
_BASE64 = "[A-Za-z0-9+/=]"
_PEM_LABEL = "[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
# Headers, quote marks or the code around a string literal may stand between the lines of a key.
# The more of that there is, the longer a line must be, so that prose about keys is left alone.
_PEM_PUNCTUATION = r"""(?:[\s>"',]|\\[nr]){0,40}"""
_PEM_ANY_TEXT = r"(?:(?!-----)[\s\S]){0,160}?"
_PEM_LINE = f"{_PEM_PUNCTUATION}{_BASE64}{{16,}}|{_PEM_ANY_TEXT}{_BASE64}{{32,}}"

_SHAPES = (
    r"(?<![A-Za-z0-9])sk-[\w-]{20,}",  # OpenAI, Anthropic, OpenRouter, DeepSeek
    r"sk-(?:[A-Za-z0-9]{20}|(?:proj-|ant-api|or-v1-)[\w-]{30})[\w-]*",  # the same, after a letter
    r"AIza[\w-]{30,}",  # Google
    r"(?:AKIA|ASIA)[A-Z0-9]{16,}",  # AWS
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}",  # GitHub, GitLab
    r"(?:hf_|gsk_|r8_|npm_|xai-|pplx-)[A-Za-z0-9]{20,}",  # Hugging Face, Groq and others
    r"(?:nvapi-|pypi-AgE|lsv2_(?:pt|sk)_)[\w-]{20,}",  # NVIDIA, PyPI, LangSmith
    r"xox[abeprs]-[A-Za-z0-9-]{10,}",  # Slack
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",  # Stripe
    r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",  # JSON web tokens
    r"(?<=[Bb]earer )[\w.~+/-]{20,}=*",
    f"-----BEGIN {_PEM_LABEL}(?:{_PEM_LINE})+(?:{_PEM_ANY_TEXT}-----END {_PEM_LABEL})?",
)
_KEYS = re.compile("|".join(_SHAPES), re.ASCII)

_SHORTEST_CUT_KEY = 12


def redact(
    *patterns: str | re.Pattern[str],
    literals: str | Iterable[str] = (),
    keys: bool = True,
    mask: str = MASK,
) -> Redactor:
    """Return a filter that masks secrets, also where one is split over several chunks.

        display_stream(stream, filters=[redact(literals=[password])])

    patterns  regular expressions, as text or compiled
    literals  plain strings. Use these for a password, whose `+` or `$` a pattern would misread
    keys      True also masks the common shapes of API keys, tokens and private keys
    mask      the text that replaces a match. It cannot hold a double quote, a backslash or a
              control character
    """
    if not isinstance(mask, str) or re.search(r'["\\\x00-\x1f]', mask):
        raise ValueError(f"mask must be text that fits in a JSON string as it is, not {mask!r}")
    exact = [literals] if isinstance(literals, str) else list(literals)
    if not all(isinstance(text, str) for text in exact):
        raise TypeError("literals must all be str; is an environment variable unset?")
    compiled = [_compiled(place, pattern) for place, pattern in enumerate(patterns, 1)]
    compiled += [_literal(form) for text in exact for form in {text, visible(printable(text))}]
    return Redactor(compiled, mask, keys=keys)


def _compiled(place: int, pattern: object) -> re.Pattern[str]:
    """The pattern may itself be the secret, so an error names only its place."""
    if isinstance(pattern, re.Pattern) and isinstance(pattern.pattern, str):
        return pattern
    if not isinstance(pattern, str):
        kind = type(pattern).__name__
        raise TypeError(f"pattern {place} must be a str or a pattern compiled from one, not {kind}")
    try:
        return re.compile(pattern)
    except re.error as error:
        raise ValueError(
            f"pattern {place} is not a regular expression ({error}); for exact text, use literals="
        ) from None


def _literal(text: str) -> re.Pattern[str]:
    """Any space between words matches, as a view collapses spaces and drops a quote's `>`."""
    words = re.split(r"(?<=\S)\s+(?=\S)", text)
    return re.compile(r"\s[\s>]*".join(map(re.escape, words)))


def _is_cut_key(text: str) -> bool:
    """Say whether the start of a key, too short to match, is long enough to matter."""
    is_one_word = len(text) >= _SHORTEST_CUT_KEY and re.fullmatch(r"[\w.-]*", text)
    return bool(is_one_word and re.search(r"\d", text))


class Redactor:
    """The stateful filter that `redact` returns."""

    def __init__(self, patterns: list[re.Pattern[str]], mask: str, *, keys: bool) -> None:
        self._patterns = [_KEYS, *patterns] if keys else patterns
        self._mask = mask
        self._start()

    def _start(self) -> None:
        self._search = SecretSearch(self._patterns, self._mask)
        self._tokenizer = JsonTokenizer()
        self._tokens: deque[JsonToken] = deque()  # not yet released
        self._at = 0  # where they start in the whole text, which terminal codes are no part of
        self._held = 0
        self._spans: list[Span] = []  # a heap
        self._masked_until = 0
        self._in_mask = False

    def feed(self, text: str, /) -> str:
        self._held += len(text)
        pieces = _TERMINAL_CODE.split(text)
        for index, piece in enumerate(pieces):
            if index % 2:
                self._tokens.append(JsonToken("code", piece))
            else:
                self._tokens += self._tokenizer.feed(piece, final=False)
        self._add_spans(self._search.feed("".join(pieces[::2])))
        return self._release()

    def flush(self) -> str:
        return self._end(cut=False)

    def _flush_cut(self) -> str:
        """Flush a text that stopped early, masking whatever could still have become a match."""
        return self._end(cut=True)

    def _held_size(self) -> int:
        return self._held

    def _end(self, *, cut: bool) -> str:
        self._tokens += self._tokenizer.feed("", final=True)
        for pattern, text, spans, is_last in self._search.undecided():
            if cut and len(text) >= _SHORTEST_CUT_SECRET:
                self._add_spans(spans)
            if pattern is _KEYS and is_last and _is_cut_key(text):
                self._add_spans(spans)
        self._add_spans(self._search.close())
        released = self._release()
        self._start()
        return released

    def _add_spans(self, spans: Iterable[Span]) -> None:
        for span in spans:
            heapq.heappush(self._spans, span)

    def _release(self) -> str:
        pieces = []
        while self._tokens:
            (kind, text), room = self._tokens[0], self._search.settled - self._at
            if kind == "code" or len(text) <= room:
                self._tokens.popleft()
            elif kind == "text" and room > 0:
                self._tokens[0], text = JsonToken(kind, text[room:]), text[:room]
            else:
                break
            pieces.append(text if kind == "code" else self._masked(JsonToken(kind, text)))
            self._at += 0 if kind == "code" else len(text)
            self._held -= len(text)
        return "".join(pieces)

    def _masked(self, token: JsonToken) -> str:
        if token.kind == "text":
            return self._masked_text(token.text)
        # An escape counts by its backslash: the digits of `\u2019` are no number.
        self._enter_spans(before=self._at + (1 if token.kind == "escape" else len(token.text)))
        if token.kind == "syntax" or self._masked_until <= self._at:
            self._in_mask = False
            return token.text
        return f'"{self._mask_once()}"' if token.kind == "bare" else self._mask_once()

    def _masked_text(self, text: str) -> str:
        pieces, at, end = [], self._at, self._at + len(text)
        while at < end:
            self._enter_spans(before=at + 1)
            if self._masked_until > at:
                pieces.append(self._mask_once())
                at = self._masked_until
            else:
                stop = self._spans[0][0] if self._spans else end
                pieces.append(text[at - self._at : stop - self._at])
                at, self._in_mask = stop, False
        return "".join(pieces)

    def _enter_spans(self, *, before: int) -> None:
        while self._spans and self._spans[0][0] < before:
            self._masked_until = max(self._masked_until, heapq.heappop(self._spans)[1])

    def _mask_once(self) -> str:
        was_in_mask, self._in_mask = self._in_mask, True
        return "" if was_in_mask else self._mask
