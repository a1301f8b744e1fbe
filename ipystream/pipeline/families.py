"""How each family of models marks its reasoning.

Markers that cannot be mistaken for prose count for every model. A family adds those that can.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from ipystream.pipeline import citations
from ipystream.pipeline.markers import Marker, MarkerSet

PAIRS = (
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<｜begin of thinking｜>", "<｜end of thinking｜>"),
    ("<｜begin▁of▁thinking｜>", "<｜end▁of▁thinking｜>"),
    ("[THINK]", "[/THINK]"),  # Magistral
    ("◁think▷", "◁/think▷"),  # older Kimi
    ("<|open|>think<|sep|>", "<|close|>think<|sep|>"),  # Kimi K3
    ("<seed:think>", "</seed:think>"),  # Seed-OSS
    ("<|channel>thought", "<channel|>"),  # Gemma 4
    ("<|START_THINKING|>", "<|END_THINKING|>"),  # Cohere
    ("<mm:think>", "</mm:think>"),  # MiniMax-M3
    ("<|begin_of_thought|>", "<|end_of_thought|>"),  # OpenThinker, Sky-T1
    ("<think:opensource>", "</think:opensource>"),  # Hunyuan 3
    ("<longcat_think>", "</longcat_think>"),
    ("<unused94>thought", "<unused95>"),  # MedGemma
)
_APRIEL_CLOSER = "[BEGIN FINAL RESPONSE]"
_SOLUTION = Marker("<|begin_of_solution|>", "wrap", ("<|end_of_solution|>",))  # OpenThinker
LONE_CLOSERS = (_APRIEL_CLOSER, _SOLUTION.text)
# Prompts also ask for an element of this name, so it is reasoning only where it starts the text.
_THOUGHT_PAIR = ("<thought>", "</thought>")
_THOUGHT = Marker(_THOUGHT_PAIR[0], "open", _THOUGHT_PAIR[1:])

HARMONY_HEADERS = ("<|start|>", "<|channel|>")
HARMONY_CLOSERS = ("<|end|>", "<|call|>", "<|return|>")

LEAKED_TOKENS = (
    *HARMONY_CLOSERS,
    "<|im_end|>",
    "<|endoftext|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|end_of_text|>",
    "<end_of_turn>",
    "<turn|>",
    "<｜end▁of▁sentence｜>",
    "<|END_OF_TURN_TOKEN|>",
    "<|START_RESPONSE|>",
    "<|END_RESPONSE|>",
    "<|START_TEXT|>",
    "<|END_TEXT|>",
    "<seed:eos>",
    "<｜hy_eos｜>",
    "<｜hy_eos:opensource｜>",
    "</longcat_s>",
    "[END FINAL RESPONSE]",
    "<|end_of_solution|>",
    "<|begin_of_box|>",
    "<|end_of_box|>",
    "<|open|>response<|sep|>",
    "<|close|>response<|sep|>",
    "<|close|>message<|sep|>",
)
LAST_TOKENS = (
    *("[EOT]", "[e~[", "<eos>", "<pad>", "<|eos|>", "<|eot|>", "<|eom|>", "<|end_of_turn|>"),
    *("[|endofturn|]", "<|endofturn|>", "<|end_of_msg|>", "<|user|>", "<|observation|>"),
)


Pair = tuple[str, str]


class Family(NamedTuple):
    """One row of the table."""

    pattern: str
    """Searched for in the model's name, in lower case."""
    omits_opener: bool = False
    """The prompt holds the opener, so the text starts as reasoning."""
    leading: tuple[Marker, ...] = ()
    """Markers that count only at the very start of the text, or of the answer for a wrapper."""
    anywhere: tuple[Marker, ...] = ()
    wait_seconds: float = 2.5


def _spellings(*words: str) -> tuple[str, ...]:
    forms = ("{}:", "**{}:**", "**{}**:", "## {}:", "### {}:")
    return tuple(
        form.format(case) for word in words for case in (word, word.upper()) for form in forms
    )


def _labelled(*closers: str) -> tuple[Marker, ...]:
    ends = (*_spellings(*closers), "</think>", "<｜end of thinking｜>")
    return tuple(Marker(label, "open", ends) for label in _spellings("Thinking"))


def _wrapper(tag: str) -> Marker:
    return Marker(f"<{tag}>", "wrap", (f"</{tag}>",))


_DEEPSEEK = _labelled("Answer", "Final Answer", "Title")
_GRANITE_CLOSERS = ("Here is my response:", "Here's my response:")
_GRANITE = (
    Marker("Here is my thought process:", "open", _GRANITE_CLOSERS),
    Marker("Here's my thought process:", "open", _GRANITE_CLOSERS),
    _wrapper("response"),
)
_APRIEL = (Marker("Here are my reasoning steps:", "open", (_APRIEL_CLOSER,)),)
# What is left of gpt-oss's headers once a tokenizer has removed the special tokens.
_BARE_CLOSERS = ("assistantfinal",)
_BARE_HEADERS = ("assistantcommentary to=", "assistantanalysis to=")
_BARE_ANALYSIS = (Marker("analysis", "open", _BARE_CLOSERS), Marker("final", "wrap"))
_BARE_FINAL = (Marker("assistantfinal", "close"),)
_GLM_BOX = (Marker("<|begin_of_box|>", "strip"), Marker("<|end_of_box|>", "strip"))
_EXAONE = (_THOUGHT, Marker("</thought>", "close"))
_SENTENCE_END = (Marker("</s>", "last"),)

# The first row that matches is taken.
FAMILIES = (
    Family(r"deepseek.?r1(?!.?0528)", True, _DEEPSEEK, wait_seconds=3),
    Family(r"r1.distill", True, _DEEPSEEK, wait_seconds=3),
    Family(r"deepseek", leading=_DEEPSEEK, wait_seconds=3),
    Family(r"qwen3[._p]5.(0[._p]8|2)b"),  # unlike the larger ones, these think only when asked to
    Family(r"qwq|qwen3.*thinking|qwen3[._p][56]|glm.?4[._p]7|minimax.?m2", omits_opener=True),
    Family(r"nemotron.?3.(nano|super|ultra)|longcat.*thinking", omits_opener=True),
    Family(r"exaone.?deep", omits_opener=True, anywhere=_EXAONE),
    Family(r"glm.?4[._p]\dv", leading=(_wrapper("answer"),), anywhere=_GLM_BOX),
    Family(r"apriel.?1[._-]6", omits_opener=True, leading=_APRIEL),
    Family(r"apriel", leading=_APRIEL),
    Family(r"gpt.?oss", leading=_BARE_ANALYSIS, anywhere=_BARE_FINAL),
    Family(r"granite", leading=_GRANITE),
    Family(r"ernie", leading=(_wrapper("response"),)),
    Family(r"hunyuan", leading=(_wrapper("answer"),)),
    Family(r"llava", leading=_labelled("Response"), anywhere=_SENTENCE_END, wait_seconds=2),
    Family(r"mi[sx]tral|magistral|llama.?2|tinyllama|zephyr|vicuna", anywhere=_SENTENCE_END),
    Family(r"^gener(ic|al)$", leading=_labelled("Answer", "Final Answer")),
    Family(r""),
)


def family_for(model: str | None) -> Family:
    if not model:
        return FAMILIES[-1]
    name = model.strip().lower()[:200]
    return next(family for family in FAMILIES if re.search(family.pattern, name))


@lru_cache(64)
def answer_markers(family: Family, own: Pair | None, wrap_closers: tuple[str, ...]) -> MarkerSet:
    """What counts anywhere outside an explicit thought."""
    # A closer of the user's that is no tag, such as "---", means nothing without its opener.
    closers = [closer for _, closer in _pairs(own) if closer[0] in "<[◁"]
    return MarkerSet(
        [
            *_tokens(),
            *family.anywhere,
            *(Marker(text, "header") for text in HARMONY_HEADERS),
            *(Marker(text, "last") for text in wrap_closers),
            *(Marker(text, "close") for text in (*closers, *LONE_CLOSERS)),
            *(Marker(opener, "open", (closer,)) for opener, closer in _pairs(own)),
        ]
    )


@lru_cache(64)
def thought_markers(family: Family, closers: tuple[str, ...]) -> MarkerSet:
    """What counts inside a thought that these closers end."""
    headers = {HARMONY_CLOSERS: HARMONY_HEADERS, _BARE_CLOSERS: _BARE_HEADERS}.get(closers, ())
    pairs = [*PAIRS, _THOUGHT_PAIR]
    # Models confuse the usual pairs with each other, but not with a label or with the user's pair.
    is_usual = any(closers == (closer,) for _, closer in pairs)
    return MarkerSet(
        [
            *_tokens(),
            *(marker for marker in family.anywhere if marker.role in ("last", "strip")),
            *(Marker(opener, "open", (closer,)) for opener, closer in pairs if is_usual),
            *(Marker(closer, "mismatch") for _, closer in pairs if is_usual),
            *(Marker(closer, "mismatch") for closer in LONE_CLOSERS if is_usual),
            *(Marker(text, "header") for text in headers),
            *(Marker(text, "close") for text in closers),
        ]
    )


@lru_cache(64)
def leading_markers(family: Family, *, with_openers: bool) -> MarkerSet:
    markers = (_THOUGHT, _SOLUTION, *family.leading)
    return MarkerSet(marker for marker in markers if with_openers or marker.role == "wrap")


@lru_cache(64)
def repeated_openers(own: Pair | None, closers: tuple[str, ...]) -> MarkerSet:
    """A server may put the opener in front of a model's text that already starts with it."""
    return MarkerSet(
        Marker(opener, "open", closers)
        for opener, closer in (*_pairs(own), _THOUGHT_PAIR)
        if (closer,) == closers and not closer.startswith(opener)
    )


def _pairs(own: Pair | None) -> tuple[Pair, ...]:
    return (*PAIRS, (own[0].lstrip(), own[1])) if own else PAIRS


def _tokens() -> list[Marker]:
    return [
        *(Marker(text, "drop") for text in LEAKED_TOKENS),
        *(Marker(text, "last") for text in LAST_TOKENS),
        *(Marker(text, "citation") for text in citations.OPENERS),
    ]
