import json
import random
from pathlib import Path

import pytest

from fuzz.reasoning import CODES, check
from ipystream import Finish, Reasoning, Text, ToolCall
from ipystream.formats.markdown.tracker import REACH
from ipystream.model.events import Relabel, Usage
from ipystream.model.options import Options
from ipystream.pipeline import families
from ipystream.pipeline.families import family_for
from ipystream.pipeline.reasoning import ReasoningSplitter
from tests.support.chunks import in_pieces, stream
from tests.support.shared import shared_rows
from tests.support.splitting import split

FIXTURE = Path(__file__).parent / "fixtures" / "reasoning.jsonl"
CASES = {case.pop("id"): case for case in map(json.loads, FIXTURE.read_bytes().splitlines())}


@pytest.mark.parametrize("name", CASES)
def test_each_case_splits_the_same_at_every_cut(name):
    settings = dict(CASES[name])
    text, want = settings.pop("input"), (settings.pop("reasoning"), settings.pop("answer"))

    assert split(text, **settings) == want
    for cut in range(len(text)):
        assert split([text[:cut], text[cut:]], **settings) == want


@pytest.mark.parametrize(("opener", "closer"), families.PAIRS)
def test_every_pair_counts_with_no_model_named(opener, closer):
    assert split(f"{opener}\nPlan.\n{closer}Done.") == ("Plan.", "Done.")
    assert split(f"Plan.{closer}Done.") == ("Plan.", "Done.")


@pytest.mark.parametrize("token", [*families.LEAKED_TOKENS, *families.LAST_TOKENS])
def test_every_end_token_is_dropped(token):
    assert split(f"Done.{token}\n") == ("", "Done.")


@pytest.mark.parametrize(
    ("model", "omits_opener", "seconds"),
    [
        ("deepseek-ai/DeepSeek-R1", True, 3),
        ("deepseek-r1:8b", True, 3),
        ("deepseek/deepseek-chat-v3.1", False, 3),
        ("DeepSeek-R1-0528", False, 3),
        ("deepseek-chat", False, 3),
        ("Qwen/Qwen3-235B-A22B-Thinking-2507", True, 2.5),
        ("qwen3.5:9b", True, 2.5),
        ("Qwen/Qwen3.5-122B-A10B", True, 2.5),
        ("Qwen/Qwen3.6-27B", True, 2.5),
        ("Qwen/Qwen3.5-0.8B", False, 2.5),
        ("qwen3.5:2b", False, 2.5),
        ("nemotron-3-nano:30b", True, 2.5),
        ("nvidia/Llama-3_3-Nemotron-Super-49B-v1", False, 2.5),
        ("Qwen/Qwen3-8B", False, 2.5),
        ("zai-org/GLM-4.7", True, 2.5),
        ("MiniMax-M2", True, 2.5),
        ("MiniMax-M3", False, 2.5),
        ("Apriel-1.6-15b-Thinker", True, 2.5),
        ("llava-v1.6-mistral-7b", False, 2),
        (None, False, 2.5),
    ],
)
def test_a_models_name_chooses_its_family(model, omits_opener, seconds):
    family = family_for(model)

    assert (family.omits_opener, family.wait_seconds) == (omits_opener, seconds)


def test_only_a_possible_marker_is_held():
    splitter = ReasoningSplitter(None, Options())

    assert splitter.feed("One \n") == [Text("One \n")]
    assert (splitter.feed("a <th"), splitter.held) == ([Text("a ")], 3)
    assert (splitter.feed("ing"), splitter.held) == ([Text("<thing")], 0)
    assert not splitter.saw_marker


def test_an_answer_after_an_unfinished_fence_streams_before_the_end():
    splitter = ReasoningSplitter(None, Options())

    assert splitter.feed("<think>\n```\nx</think>" + "word " * 100)[-1] == Text("word " * 100)


def test_a_presumed_thought_is_shown_as_one_until_a_tool_call():
    splitter = ReasoningSplitter("qwq", Options())

    assert splitter.feed("Let me look. <") == [Reasoning("Let me look.")]
    assert splitter.flush() == [Reasoning(" <"), Relabel("text")]
    assert splitter.flush() == []


@pytest.mark.parametrize(
    ("chunks", "reasoning", "text"),
    [
        ([Usage(model="qwq"), "Plan", Finish("length")], "Plan", ""),
        ([Usage(model="qwq"), Reasoning("Plan"), "Done", Finish("length")], "Plan", "Done"),
        ([Reasoning("Plan"), "\n</think>\n", "It is </think>."], "Plan", "It is </think>."),
        (["<think>a", ToolCall("1", "f", {}), "b</think>c"], "a\n\nb", "c"),
        (["a", ToolCall("1", "f", {}), "</think>b"], "", "a\n\nb"),
        (["<think>a", Finish(), "b"], "a", "b"),
    ],
)
def test_other_events_bear_on_the_split(chunks, reasoning, text):
    _, result = stream(chunks)

    assert (result.reasoning, result.text) == (reasoning, text)


def test_real_answers_pass_unchanged_and_split_cleanly_after_a_thought():
    for row in shared_rows("answers.jsonl"):
        text = row["text"].strip()
        assert split(in_pieces(text, 50)) == ("", text)
        assert split(in_pieces(f"<think>{text}</think>{text}", 50)) == (text, text)


@pytest.mark.parametrize(
    "unit", ["`<think>` ", "\n", "<|im_end|>", "<", "\n```\n</think>", '{"<think>']
)
@pytest.mark.parametrize("start", ["", "<think>"])
def test_what_is_read_again_does_not_grow_with_the_text(start, unit):
    splitter, longest = ReasoningSplitter(None, Options()), 0
    for piece in in_pieces(start + unit * (30_000 // len(unit)), 64):
        splitter.feed(piece)
        longest = max(longest, len(splitter._pending))

    assert longest <= REACH + 64


def test_random_texts_split_the_same_however_they_are_cut():
    rng = random.Random(5)
    for _ in range(400):
        check(bytes([rng.randrange(240), *rng.choices([*CODES, *b"z  Z"], k=12)]))
