"""The reasoning splitter: no crash, no dependence on chunking, and nothing lost or made up."""

import re

from fuzz.support import pieces_of, text_of
from ipystream import render
from ipystream.pipeline import families
from tests.support.policy import breaches
from tests.support.splitting import split

SETTINGS = [
    *({"model": model} for model in (None, "deepseek-r1", "gpt-oss", "granite", "llava")),
    {"markers": ("%%", "%%")},
    {"markers": ("PLAN", "\n---\n")},
    {"model": "qwq", "cut": True},
]
# Control characters never reach the splitter, so each stands for a word that matters to it.
# Five rare letters stand for the rest.
CODES = [*range(32), *b"JQVXY"]
WORDS = [
    *("<think>", "</think>", "<thinking>", "</thinking>", "<|im_end|>", "[EOT]", "</s>", "%%"),
    *("<|channel|>", "\n", "\n", "<|message|>", "<|end|>", "analysis", "assistantfinal", "PLAN"),
    *("Thinking:", "Answer:", "Response:", "<response>", "</response>", "\n---\n", "`", "\n```"),
    *("\n```\n", "\n~~~", '{"', '"}', "\n<a>", "</a>", ' "', "x" * 190),
    *("<thought>", "</thought >", "<eos>", "\ue200cite\ue202\ue201", "<|begin_of_solution|>"),
]
SEEDS = [
    b"\0\0a\x18\1b\x18\1c",
    b"\1a\x17b\1\n\nc\4",
    b"\2\x08\x0d\x0ba\x0c",
    b"\0\x1a\0\1\x1b",
    b"\0a \0 z \1",
]

_MARKER_SIGNS = r"[<\[◁\ue200]|%%|PLAN|analysis|assistantfinal|Here|T(?i:hinking)"


def check(data: bytes) -> None:
    if not data:
        return
    settings = SETTINGS[data[0] % len(SETTINGS)]
    text = text_of(data[1:]).translate(dict(zip(CODES, WORDS, strict=False)))
    thoughts, answer = whole = split([text], **settings)
    assert split(pieces_of(text), **settings) == whole
    assert split(text, **settings) == whole
    if not re.search(_MARKER_SIGNS, text):
        assert (thoughts if settings.get("cut") else answer) == text
    if not any(start in text.lower() for start in (*families.HARMONY_HEADERS, "\ue200")):
        assert (thoughts + answer).count("z") == text.count("z")  # a letter of no marker
    if data[0] > 240:
        assert not breaches(render(text, model=settings.get("model")).html)
