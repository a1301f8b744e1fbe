"""Finds where a provider's tokens stand in the text that it sent.

The text is the truth, and the tokens often don't add up to it: a server leaves some out, holds text
back, or reports thoughts and markers too. A token is placed only where it can stand nowhere else.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ipystream.model.events import Sampled, Token
from ipystream.model.patterns import pattern

_SENTINEL = -9999  # for "too unlikely to report"
_ROUNDING = 1e-3  # by which a server's logprob may be above zero
_SPELT_BYTES = pattern(r"(?:bytes:)?( ?)((?:\\x[89a-f][0-9a-f])+)")
_LOOSE_BYTE = pattern("[\udc80-\udcff]")
_THOUGHTS = pattern(r"(?is).*(</(?:\w+:)?(?:think|thought|reason)\w*>|\[/THINK\]|<\|message\|>)")
_LONGEST_SPLIT = 8  # tokens that are joined in search of whole characters
_CONTEXT = 100  # characters of earlier text that a stray token is compared with


class Measured(NamedTuple):
    """A token on its way through the pipeline. `logprob` is `None` if it was not measured."""

    text: str
    logprob: float | None
    alternatives: Mapping[str, float]
    time: float | None


Placed = tuple[int, Measured]
"""A token, and where it starts."""


def measured(token: Token | Sampled, time: float | None) -> Measured:
    if not isinstance(token.text, str):
        raise TypeError(f"a Token's text must be a str, not {type(token.text).__name__}")
    try:
        alternatives = {
            _legible(text): logprob
            for text, given in (token.alternatives or {}).items()
            if (logprob := _measurement(given)) is not None
        }
        logprob = _measurement(token.logprob)
    except (AttributeError, TypeError, ValueError):
        raise TypeError(
            "a Token takes a number as logprob, and {text: logprob} as alternatives"
        ) from None
    if isinstance(token, Token) and logprob is None and float(token.logprob or 0) > 0:
        raise ValueError(f"a logprob cannot be {token.logprob}; take math.log of a probability")
    return Measured(token.text, logprob, alternatives, time and round(time, 3))


def _measurement(logprob: float | None) -> float | None:
    number = _SENTINEL if logprob is None else float(logprob)
    return min(number, 0.0) if _SENTINEL < number < _ROUNDING else None


def _legible(text: str) -> str:
    """Spell part of a character with backslashes."""
    return text if text.isascii() else _as_bytes(text).decode("utf-8", "backslashreplace")


def _as_bytes(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # half of a surrogate pair
        return text.encode("utf-8", "backslashreplace")


class Aligner:
    """Takes one response's tokens, each before the text that it is part of."""

    def __init__(self) -> None:
        self._tokens: list[Measured] = []
        self._unmatched_thoughts = 0  # how many of them came before the last piece of thought
        self._is_text_behind = False  # the last text was found, and more tokens came after it
        self._unmarked = ""  # the end of the text so far, if no token was found for it

    def add(self, token: Measured) -> None:
        if spelt := _SPELT_BYTES.fullmatch(token.text):
            data = bytes.fromhex(spelt[2].replace("\\x", ""))
            token = token._replace(text=spelt[1] + data.decode("utf-8", "surrogateescape"))
        self._tokens.append(token)

    def clear(self) -> None:
        self._tokens, self._unmatched_thoughts, self._is_text_behind = [], 0, False

    def skip(self, thought: str) -> None:
        """Drop the tokens of a piece of thought. Those that don't spell it may be the answer's."""
        self._tokens = list(_whole_characters(self._tokens))
        at = self._joined().find(thought)
        if at >= 0:
            self._take(at, len(thought))
        else:
            del self._tokens[: self._unmatched_thoughts]
        self._unmatched_thoughts, self._is_text_behind = len(self._tokens), False

    def place(self, text: str) -> list[Placed]:
        """Return the tokens that start in a piece of the answer. The last may run on past it."""
        if len(self._tokens) == 1 and self._tokens[0].text == text:
            placed = [(0, self._tokens.pop())]
            self._is_text_behind = False
        else:
            placed = self._search(text)
        end = placed[-1][0] + len(placed[-1][1].text) if placed else 0
        self._unmarked = (text[end:] if placed else self._unmarked + text)[-_CONTEXT:]
        return placed

    def _search(self, text: str) -> list[Placed]:
        self._tokens = list(_whole_characters(self._tokens))
        if (thoughts := _THOUGHTS.match(self._joined())) and thoughts[1] not in text:
            self._take(0, thoughts.end())
        joined = self._joined()
        at = joined.find(text)
        if at < 0:
            placed = _unambiguous(self._tokens, self._unmarked, text)
            self.clear()
            return placed
        if at > 0 and joined.endswith(text):  # the newest tokens came with this text
            at = len(joined) - len(text)
        is_sure = joined.find(text, at + 1) < 0 or (at == 0 and self._is_text_behind)
        placed = self._take(at, len(text))
        self._is_text_behind = is_sure and bool(self._tokens)
        return placed if is_sure else []

    def _joined(self) -> str:
        return "".join(token.text for token in self._tokens)

    def _take(self, at: int, size: int) -> list[Placed]:
        """Remove the tokens up to `size` characters past `at`, and return those from `at` on."""
        placed: list[Placed] = []
        rest: list[Measured] = []
        start = -at
        for token in self._tokens:
            end = start + len(token.text)
            if start >= size:
                rest.append(token)
            elif end > 0:
                if start >= 0 or token.text[:-start].isspace():  # a server may trim an answer
                    placed.append(
                        (max(start, 0), token._replace(text=token.text[max(-start, 0) :]))
                    )
                if end > size:
                    rest.append(Measured(token.text[size - start :], None, {}, None))
            start = end
        self._tokens = rest
        return placed


def _whole_characters(tokens: Iterable[Measured]) -> Iterator[Measured]:
    """Join the tokens that share a character. Their probabilities multiply."""
    parts: list[Measured] = []
    for token in tokens:
        # Some servers give a character's first tokens no text, and its last one all of it.
        if token.text and (token.text.isascii() or len(parts) > _LONGEST_SPLIT):
            yield from (part for part in parts if part.text)
            parts = []
        parts.append(token)
        text = _as_bytes("".join(part.text for part in parts)).decode("utf-8", "surrogateescape")
        if text and not _LOOSE_BYTE.search(text):
            logprobs = [part.logprob for part in parts if part.logprob is not None]
            logprob = sum(logprobs) if len(logprobs) == len(parts) else None
            yield Measured(text, logprob, {}, token.time) if parts[1:] else token
            parts = []
    yield from parts


def _unambiguous(tokens: list[Measured], earlier: str, text: str) -> list[Placed]:
    """Place those tokens that a search from either end of the text finds in the same spot."""
    whole = earlier + text
    first = list(_starts((token.text for token in tokens), whole))
    from_end = list(_starts((token.text[::-1] for token in reversed(tokens)), whole[::-1]))
    return [
        (start - len(earlier), token)
        for token, start, back in zip(tokens, first, reversed(from_end), strict=True)
        if back >= 0 and len(earlier) <= start == len(whole) - back - len(token.text)
    ]


def _starts(pieces: Iterable[str], text: str) -> Iterator[int]:
    at = 0
    for piece in pieces:
        start = text.find(piece, at) if piece else -1
        at = start + len(piece) if start >= 0 else at
        yield start
