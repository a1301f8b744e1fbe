"""Streams from a real model. Run by `make test-model`, which downloads about 270 MB."""

import re
from pathlib import Path

from ipystream import display_stream, last_result, record, render, replay
from scripts.make_recordings import REAL_MODEL as MODEL
from scripts.make_recordings import generate


def test_the_streamer_is_a_source_and_its_end_token_is_dropped():
    result = display_stream(
        generate("What is the capital of France?", 40), view="none", model=MODEL
    )

    assert result.status == "complete"
    assert result.metrics.chunks > 3
    assert "Paris" in result.text
    assert result.raw == result.text + "<|im_end|>"
    assert result.html == render(result.raw).html


def test_a_real_answer_replays_as_it_was_shown(tmp_path):
    path = tmp_path / "answer.jsonl"
    source = generate("Write a Python function that adds two numbers.", 80)
    shown = display_stream(record(source, path, origin="real", model=MODEL), view="none")
    replayed = display_stream(replay(path, speed=1000), view="none")

    assert "<pre" in shown.html
    assert replayed.html == shown.html
    assert replayed.metrics.model == MODEL


def recipes_in(name):
    page = (Path(__file__).parents[2] / "docs" / name).read_text("utf-8")
    return re.findall(r"^```py\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


def test_the_recipes_in_the_docs_run(monkeypatch):
    monkeypatch.setenv("IPYSTREAM_VIEW", "none")
    (first, *recipes), names = recipes_in("providers.md"), {}
    exec(first + next(recipe for recipe in recipes if "transformers" in recipe), names)

    assert last_result().status == "complete"
    assert "blue" in last_result().text

    exec(recipes_in("tokens.md")[0], names)
    tokens = last_result().tokens

    assert tokens
    assert "".join(token.text for token in tokens) == last_result().text
    assert all(token.logprob <= max(token.alternatives.values()) for token in tokens)
