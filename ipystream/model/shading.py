"""How a probability shows on the text that it belongs to.

The outer element takes the keyboard's focus, and the style sheet shows the inner one's title
beside it. A notebook that is not trusted loses the sheet. It still has the title as a tooltip, and
the browser's own look for `<u>` and `<mark>`.
"""

from __future__ import annotations

from math import exp
from operator import itemgetter

from ipystream.model.annotations import Annotation, Annotations
from ipystream.model.events import Token
from ipystream.model.frame import Note
from ipystream.model.markup import escape

# Each shade's lowest probability, tag and class, and its words in the legend.
_SHADES = (
    (0.8, "span", "", "80% or more"),
    (0.5, "u", "ips-likely", "50–80%"),
    (0.2, "u", "ips-unsure", "20–50%"),
    (0.0, "mark", "ips-doubtful", "under 20%"),
)
_MOST_ALTERNATIVES = 5
_LONGEST_QUOTED = 24

LEGEND = Note("Probability")
"""Stands for the legend among a part's notes."""
NO_PROBABILITIES = Note(
    "Nothing is shaded, as the stream has no probabilities. Ask the client for them, with"
    " logprobs=True and top_logprobs=5 for OpenAI's chat API or Ollama, or with"
    " response_logprobs=True for Gemini."
)


def past_limit(limit: int) -> Note:
    return Note(f"Only the first tokens are shaded (max_shaded_tokens={limit:,})")


def token_annotation(token: Token) -> Annotation:
    start, probability = token.start or 0, exp(token.logprob)
    details = _described(token.text, probability)
    if token.time is not None:
        details += f", at {token.time:.2f} s"
    others = [each for each in token.alternatives.items() if each[0] != token.text]
    for text, logprob in sorted(others, key=itemgetter(1), reverse=True)[:_MOST_ALTERNATIVES]:
        details += f"\nor {_described(text, exp(logprob))}"
    before, after = _tags(probability, details)
    return Annotation(start, start + len(token.text), before, after, -token.logprob)


def shaded(html: str, probability: float | None) -> str:
    """Shade a whole value, such as a cell."""
    if probability is None or not html:
        return html
    return html.join(_tags(probability, _percent(probability)))


def product(tokens: Annotations, start: int, end: int) -> float | None:
    """Return the probability of a span, or `None` unless tokens hold all of it."""
    spans = list(tokens.spans(start, end))
    is_covered = spans and sum(last - first for first, last, _ in spans) == end - start
    return exp(-sum(span.weight for _, _, span in spans)) if is_covered else None


def legend_html() -> str:
    samples = (f"<{tag}{_class(name)}>{words}</{tag}>" for _, tag, name, words in _SHADES)
    return f'<div class="ips-legend">Probability: {" · ".join(samples)}</div>'


def _tags(probability: float, details: str) -> tuple[str, str]:
    _, tag, name, _ = next(shade for shade in _SHADES if probability >= shade[0])
    inner = f'<{tag}{_class(name)} title="{escape(details)}">'
    return f'<span class="ips-token" tabindex="0">{inner}', f"</{tag}></span>"


def _class(name: str) -> str:
    return name and f' class="{name}"'


def _percent(probability: float) -> str:
    """Nothing is rounded to certain, or to impossible."""
    if probability < 0.001:
        return "under 0.1%"
    return "over 99.9%" if probability > 0.999 else f"{probability:.1%}"


def _described(text: str, probability: float) -> str:
    """A line end or a control is written as an escape, so that it cannot pass for another line."""
    more = "…" if len(text) > _LONGEST_QUOTED else ""
    return f"{text[:_LONGEST_QUOTED]!r}{more} {_percent(probability)}"
