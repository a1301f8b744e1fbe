"""What version 3 added, through a fixture that later versions must still read."""

import math
from pathlib import Path

import pytest

from ipystream import Token, display_stream, record, replay

FIXTURE = Path(__file__).parent / "fixtures" / "version-3.jsonl"


@pytest.fixture(params=["as stored", "recorded again"])
def result(request, tmp_path):
    source = replay(FIXTURE, speed=math.inf)
    if request.param == "recorded again":
        list(record(source, tmp_path / "again.jsonl"))
        source = replay(tmp_path / "again.jsonl", speed=math.inf)
    return display_stream(source, view="none")


def test_cached_tokens_and_cost_are_kept(result):
    assert (result.metrics.cached_tokens, result.metrics.cost) == (100, 0.25)


def test_tokens_are_kept(result):
    assert result.tokens == [Token("High", -0.5, {"Low": -1.0}), Token(" noon", -2.0)]
    assert [token.start for token in result.tokens] == [0, 15]


def test_a_users_turn_is_shown_and_is_no_part_of_the_answer(result):
    assert "User (Ada)" in result.html
    assert ("When is high tide?" in result.html, "When" in result.text) == (True, False)


def test_a_failed_attempt_and_a_replaced_call_are_only_shown(result):
    assert ("Low tide is" in result.html, "Low" in result.text) == (True, False)
    assert ("<code>tide</code>" in result.html, result.tool_calls) == (True, [])
