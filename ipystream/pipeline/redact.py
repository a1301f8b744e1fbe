"""Masks secrets, however the stream cuts them.

Text is released only once no pattern can still match in it (see `patterns`). Each pattern is
searched for on its own, and matches that overlap or touch become one mask. In JSON, patterns see
strings with their escapes undone, and a mask leaves the syntax whole.
"""

from __future__ import annotations

import heapq
import re
from collections import deque
from collections.abc import Iterable

from ipystream.pipeline.json_tokens import JsonTokens, Token
from ipystream.pipeline.patterns import Finder, Span

MASK = "‹redacted›"  # not in square brackets, which Markdown and JSON would both read

_NOT_IN_A_WORD = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_BASE64 = "[A-Za-z0-9+/=]"
_LINE_BREAK = r"(?:\s|\\[nr]){1,40}"
KEY_SHAPES = (
    rf"{_NOT_IN_A_WORD}sk-[\w-]{{20,}}",  # OpenAI, Anthropic, OpenRouter, DeepSeek
    r"sk-(?:[A-Za-z0-9]{20}|(?:proj-|ant-api|or-v1-)[\w-]{30})[\w-]*",  # the same, after a letter
    r"AIza[\w-]{30,}",  # Google
    r"(?:AKIA|ASIA)[A-Z0-9]{16,}",  # AWS
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}",  # GitHub, GitLab
    r"(?:hf_|gsk_|r8_|npm_|xai-|pplx-)[A-Za-z0-9]{20,}",  # Hugging Face, Groq and others
    r"(?:nvapi-|pypi-AgE|lsv2_(?:pt|sk)_)[\w-]{20,}",  # NVIDIA, PyPI, LangSmith
    r"xox[abeprs]-[A-Za-z0-9-]{10,}",  # Slack
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",  # Stripe
    r"(?:(?<![\w-])|(?<=\\[nrt]))eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",  # JSON web tokens
    r"(?<=[Bb]earer )[\w.~+/-]{20,}=*",
    rf"-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY-----(?:{_LINE_BREAK}{_BASE64}{{16,}})+"
    rf"(?:(?:{_LINE_BREAK}{_BASE64}+)?{_LINE_BREAK}-----END [A-Z ]{{0,20}}PRIVATE KEY-----)?",
)
_SHORTEST_CUT_KEY = 12
# Less than this is more likely the start of any word, and gives nothing away.
_SHORTEST_CUT_SECRET = 3


def redact(
    *patterns: str | re.Pattern[str],
    literals: str | Iterable[str] = (),
    keys: bool = True,
    mask: str = MASK,
) -> Redactor:
    """Return a filter that masks matches, also where they span chunks.

    `patterns` are regular expressions, and `literals` are exact strings, such as a password.
    Common shapes of API key are masked as well, unless `keys` is false.
    """
    if not isinstance(mask, str) or re.search(r'["\\\x00-\x1f]', mask):
        raise ValueError(f"mask must be text that fits in a JSON string as it is, not {mask!r}")
    exact = [literals] if isinstance(literals, str) else list(literals)
    if not all(isinstance(text, str) for text in exact):
        raise TypeError("literals must all be str; is an environment variable unset?")
    compiled = [_compiled(place, pattern) for place, pattern in enumerate(patterns, 1)]
    compiled += [re.compile(re.escape(text)) for text in exact]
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


class Redactor:
    """The stateful filter that `redact` returns."""

    def __init__(self, patterns: list[re.Pattern[str]], mask: str, *, keys: bool) -> None:
        self._patterns = [re.compile("|".join(KEY_SHAPES), re.ASCII)] * keys + patterns
        self._mask = mask
        self._keys = keys
        self._start()

    def _start(self) -> None:
        self._finder = Finder(self._patterns)
        self._lexer = JsonTokens()
        self._tokens: deque[Token] = deque()  # not yet released
        self._at = 0  # where they start, counted in the text that the patterns see
        self._spans: list[Span] = []  # a heap
        self._masked_until = 0
        self._in_mask = False

    def feed(self, text: str, /) -> str:
        self._find(text, final=False)
        return self._release()

    def flush(self) -> str:
        return self._end(cut=False)

    def _flush_cut(self) -> str:
        """Flush a text that stopped early, masking whatever could still have become a match."""
        return self._end(cut=True)

    def _end(self, *, cut: bool) -> str:
        self._find("", final=True)
        self._add_spans(self._unfinished() if cut else self._cut_key())
        self._add_spans(self._finder.close())
        released = self._release()
        self._start()
        return released

    def _find(self, text: str, *, final: bool) -> None:
        tokens = list(self._lexer.feed(text, final=final))
        self._tokens += tokens
        self._add_spans(self._finder.feed("".join(token.meaning for token in tokens), hurry=final))

    def _add_spans(self, spans: Iterable[Span]) -> None:
        for span in spans:
            heapq.heappush(self._spans, span)

    def _unfinished(self) -> list[Span]:
        starts = map(self._finder.undecided, range(len(self._patterns)))
        return [(at, at + len(text)) for at, text in starts if len(text) >= _SHORTEST_CUT_SECRET]

    def _cut_key(self) -> list[Span]:
        """A stream that stops inside a key has too little of it to match, but enough to matter."""
        if not self._keys:
            return []
        start, text = self._finder.undecided(0)
        is_key = len(text) >= _SHORTEST_CUT_KEY and re.fullmatch(r"[\w.-]*", text)
        return [(start, start + len(text))] if is_key and re.search(r"\d", text) else []

    def _release(self) -> str:
        pieces = []
        while self._tokens and (room := self._finder.settled - self._at) > 0:
            kind, written, meaning = self._tokens[0]
            if len(meaning) <= room:
                self._tokens.popleft()
            elif kind == "text":
                self._tokens[0] = Token(kind, written[room:], meaning[room:])
                written = meaning = written[:room]
            else:
                break
            pieces.append(self._masked(Token(kind, written, meaning)))
            self._at += len(meaning)
        return "".join(pieces)

    def _masked(self, token: Token) -> str:
        if token.kind == "text":
            return self._masked_text(token.written)
        self._enter_spans(before=self._at + len(token.meaning))
        if token.kind == "syntax" or self._masked_until <= self._at:
            self._in_mask = False
            return token.written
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
