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


def test_the_recipe_in_the_docs_runs(monkeypatch):
    monkeypatch.setenv("IPYSTREAM_VIEW", "none")
    page = (Path(__file__).parents[2] / "docs" / "providers.md").read_text("utf-8")
    first, *recipes = re.findall(r"^```py\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    exec(first + next(recipe for recipe in recipes if "transformers" in recipe), {})

    assert last_result().status == "complete"
    assert "blue" in last_result().text
