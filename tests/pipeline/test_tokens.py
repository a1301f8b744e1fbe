"""Tokens stay on their own text, and give away nothing that a filter hid."""

import json
import math
import pickle
import random
import re
from functools import partial
from itertools import combinations

import pytest

from ipystream import (
    Finish,
    Reasoning,
    Renderer,
    Text,
    Token,
    ToolCall,
    display_stream,
    record,
    redact,
    replay,
)
from ipystream.model.events import Retract, Sampled
from ipystream.pipeline.redact import MASK


def result_of(chunks, **options):
    result = display_stream(chunks, view="none", **options)
    for token in result.tokens:
        assert result.text[token.start : token.start + len(token.text)] == token.text
    return result


def numbered(*pieces):
    """Each token's logprob is minus its number, so that a shift shows."""
    return [Token(text, -number) for number, text in enumerate(pieces, 1)]


def kept(chunks, **options):
    return [(each.text, -each.logprob) for each in result_of(chunks, **options).tokens]


def sent(*chunks):
    """A provider's events, from pairs of a chunk's text and its tokens."""
    numbers = iter(range(1, 1000))
    for text, tokens in chunks:
        yield from (Sampled(token, -next(numbers)) for token in tokens)
        yield text


def test_a_token_is_a_piece_of_the_answer():
    result = result_of(["It is ", Token("Oslo", -0.5, {"Bergen": -1.5}), "."])
    [token] = result.tokens

    assert result.text == "It is Oslo."
    assert (token, token.start) == (Token("Oslo", -0.5, {"Bergen": -1.5}), 6)
    assert 0 <= token.time <= result.metrics.duration + 0.001
    assert pickle.loads(pickle.dumps(result)).tokens == [token]


def test_a_stream_without_probabilities_has_no_tokens():
    assert result_of(["Hello"]).tokens == []


def test_tokens_can_be_read_while_the_stream_runs():
    renderer = Renderer()
    renderer.feed(Token("One", -1))
    first = renderer.result.tokens
    renderer.feed(Token(" two", -2))

    assert [each.text for each in first] == ["One"]
    assert [each.start for each in renderer.result.tokens] == [0, 3]


@pytest.mark.parametrize("logprob", [-9999, -3.4e38, -math.inf, math.nan, None])
def test_a_sentinel_is_no_measurement(logprob):
    result = result_of([Token("a", logprob), Token("b", -1, {"c": logprob, "d": -2})])

    assert (result.text, result.tokens) == ("ab", [Token("b", -1, {"d": -2})])


@pytest.mark.parametrize(
    ("token", "message"),
    [
        (Token("a", 0.9), "math.log"),
        (Token("a", "high"), "takes a number"),
        (Token("a", -1, ["b"]), "as alternatives"),
    ],
)
def test_a_bad_token_is_refused(token, message):
    with pytest.raises((TypeError, ValueError), match=message):
        result_of([token])


PROVIDED = {
    "in step": ([("A", ["A"]), (" b c", [" b", " c"])], [("A", 1), (" b", 2), (" c", 3)]),
    "one left out": ([("ha", []), ("ha", ["ha"])], [("ha", 1)]),
    "one left out of a chunk": ([("a 😀 b", ["a", " b"])], [("a", 1), (" b", 2)]),
    "either could be left out": ([("00", ["0"])], []),
    "text held back": (
        [("", ["0"]), ("", ["7"]), ("0", ["7"]), ("7", ["7"]), ("77", [])],
        [("0", 1), ("7", 2), ("7", 3), ("7", 4)],
    ),
    "a token in two chunks": ([("a", ["a<"]), ("<b", ["b"])], [("a<", 1), ("b", 2)]),
    "tokens that come late": ([("I", ["I"]), ("a", []), (" cat", ["a"])], [("I", 1)]),
    "a token with no text": ([("", ["```"]), ("{", ["{"])], [("{", 2)]),
    "an end token": ([("Yes", ["Yes", "<|im_end|>"])], [("Yes", 1)]),
    "a trimmed space": ([("Yes.", [" Yes", "."])], [("Yes", 1), (".", 2)]),
    "hidden thoughts": ([("", ["5", ".", "</think>"]), ("5", ["5"])], [("5", 4)]),
    "only the thought has a token": ([("", ["5", "</", "think>"]), ("5", [])], []),
    "thought or answer": ([("", ["no"]), ("no", ["no"]), (".", ["."])], [(".", 3)]),
    "placeholders": ([("1", ["token_id:1"]), ("id", ["token_id:2"])], []),
    "bytes": ([("", ["\udce2\udc80"]), ("’s", ["\udc99", "s"])], [("’", 3), ("s", 3)]),
    "spelt bytes": ([("’", [r"bytes:\xe2\x80", r"\x99"])], [("’", 3)]),
    "empty parts": ([("", [""]), ("😀", ["😀"])], [("😀", 3)]),
    "replacement characters": ([("😀!", ["\ufffd", "\ufffd", "!"])], [("!", 3)]),
}


@pytest.mark.parametrize(("chunks", "expected"), PROVIDED.values(), ids=PROVIDED)
def test_a_providers_tokens_are_placed_only_where_they_surely_stand(chunks, expected):
    assert kept(sent(*chunks)) == expected


def test_the_tokens_of_thoughts_and_calls_are_not_the_answers():
    thought, call = Reasoning("5"), ToolCall("c", "f", "5")

    assert kept(sent((thought, ["5"]), ("5", []), (call, ["5"]), ("5", []))) == []
    assert kept(sent((Reasoning("So 5"), ["5", "!"]), ("5!", []))) == [("5", 1), ("!", 2)]


OWN = {
    "a thought": (["<think>", "5", "</think>", "\n\n", "5"], [("5", 5)]),
    "a bare closer": (["5", "</", "think", ">", "think"], [("think", 5)]),
    "a trimmed space": (["<think>a</think>", " Yes"], [("Yes", 2)]),
    "half a marker": (["a<", "b"], [("a<", 1), ("b", 2)]),
    "held to the end": (["a"], [("a", 1)]),
    "an end token": (["Hi", "<|im_end|>"], [("Hi", 1)]),
    "CRLF": (["a", ".\r\n", "b"], [("a", 1), (".", 2), ("b", 3)]),
    "an escape sequence": (["a", "\x1b[1m", "b", "\x85", "c"], [("a", 1), ("b", 3), ("c", 5)]),
    "a written call": (
        ["Hm", "\n", '<tool_call>{"name": "f", "arguments": {}}</tool_call>', "Ok"],
        [("Hm", 1), ("\n", 2), ("Ok", 4)],
    ),
}


@pytest.mark.parametrize(("pieces", "expected"), OWN.values(), ids=OWN)
def test_tokens_follow_their_text_past_markers_and_controls(pieces, expected):
    whole = sent(("".join(pieces), pieces))

    assert kept(numbered(*pieces)) == expected
    assert kept(whole) == expected


def test_a_presumed_thought_that_proves_to_be_the_answer_keeps_its_tokens():
    pieces = ["Just", " this", "\n"]
    result = result_of(numbered(*pieces), model="deepseek-r1")

    assert (result.text, result.reasoning) == ("Just this\n", "")
    assert result.tokens == numbered(*pieces)
    assert result.metrics.time_to_reasoning is None
    assert kept(numbered("Hm", "</think>", "Yes"), model="deepseek-r1") == [("Yes", 3)]


@pytest.mark.parametrize("filters", [(), [redact()]], ids=["plain", "redact"])
@pytest.mark.parametrize("format_name", ["text", "json", "markdown"])
def test_every_format_keeps_the_tokens(format_name, filters):
    tokens = numbered("one", " s", "ky\n", "two")

    assert (
        result_of([Reasoning("Hm"), *tokens], format=format_name, filters=filters).tokens == tokens
    )


def test_start_counts_in_the_text_of_all_runs_and_speakers():
    one, two, three = (Token(text, -1, speaker=text[0]) for text in ("a1", "b1", "a2"))
    chunks = [Text("x ", "a"), one, two, ToolCall("c", "f", {}, "a"), three, Finish()]

    assert result_of(chunks).tokens == [one, three, two]


def test_text_that_is_taken_back_takes_its_tokens_along():
    assert kept([Token("no", -1), Retract(), Token("no", -2)]) == [("no", 2)]


def test_a_limit_leaves_no_half_token():
    renderer = Renderer(max_chars=3)
    with pytest.raises(Exception, match="max_chars"):
        list(map(renderer.feed, numbered("ab", "cd")))

    assert (renderer.result.text, renderer.result.tokens) == ("abc", [Token("ab", -1)])


def test_a_plain_filter_sees_a_chunk_whole():
    pieces = ["It is", " hun", "ter2", ",", " yes"]
    filters = [lambda text: text.replace("hunter2", "hunted")]

    assert kept(sent(("".join(pieces), pieces)), filters=filters) == [
        ("It is", 1),
        (",", 4),
        (" yes", 5),
    ]


SEEDS = 15
SECRET = "QZXJKVQWZJ"
WORDS = ["the", "the", " ", " ", "\n", "a", "0", "00", ".", "<b>", "é", '"', SECRET]


class ByLine:
    """A user's own filter, which holds each line and then masks it or drops it."""

    def __init__(self, *, drops):
        self.line, self.drops = "", drops

    def feed(self, text):
        *lines, self.line = (self.line + text).split("\n")
        return "".join(self.clean(line + "\n") for line in lines)

    def flush(self):
        return self.clean(self.line)

    def clean(self, line):
        return "" if self.drops and SECRET in line else line.replace(SECRET, "the")


def without_capitals(text):
    return re.sub("[A-Z]", "", text)


# Each filter, and what it makes of a whole text.
FILTERS = {
    "redact": (redact(literals=[SECRET]), partial(re.sub, f"({SECRET})+", MASK)),
    "redact with no mask": (redact("[A-Z]+", mask=""), without_capitals),
    "plain": (without_capitals, without_capitals),
    "masks by line": (ByLine(drops=False), partial(re.sub, SECRET, "the")),
    "drops lines": (ByLine(drops=True), partial(re.sub, f".*{SECRET}.*\n?", "")),
}


def cut_up(text, dice, most):
    while text:
        size = dice.randint(1, most)
        yield text[:size]
        text = text[size:]


def generated(seed):
    """Return a text, its tokens by their start, and a provider's events for them."""
    dice = random.Random(seed)
    text = "".join(dice.choices(WORDS, k=30))
    tokens, events, start = {}, [], 0
    for group in cut_up(list(cut_up(text, dice, 5)), dice, dice.choice([1, 3, 50])):
        for piece in group:
            alternatives = {dice.choice(list(cut_up(SECRET, dice, 10))): -1.0}
            tokens[start] = piece
            events.append(Sampled(piece, -start, alternatives))
            start += len(piece)
        events.append("".join(group))
    return text, tokens, events


@pytest.mark.parametrize("name", FILTERS)
def test_nothing_gives_away_what_a_filter_hid(name, tmp_path):
    (*filters, whole), count = FILTERS[name], 0
    for seed in range(SEEDS):
        text, tokens, events = generated(seed)
        cache, recording = tmp_path / f"cache{seed}.jsonl", tmp_path / f"record{seed}.jsonl"
        source = record([*events, Finish()], recording, filters=filters)
        result = result_of(lambda source=source: source, filters=filters, cache=cache, tokens=True)
        stored = [
            json.dumps([line.get("text"), line.get("alternatives")])
            for file in (cache, recording)
            for line in map(json.loads, file.read_text("utf-8").splitlines())
        ]

        assert not set("QZXJKVW") & set(str([result.tokens, result.html, stored]))
        assert result.text == whole(text)
        assert result_of(replay(recording, math.inf)).tokens == result.tokens
        assert (
            result_of(lambda: "not called", filters=filters, cache=cache, tokens=True).html
            == result.html
        )
        for token in result.tokens:
            start = int(-token.logprob)
            start += tokens[start].index(token.text)  # it may have lost white space
            assert result.text[: token.start] == whole(text[:start]), seed
        count += len(result.tokens)
    assert count > SEEDS


@pytest.mark.parametrize("filters", [(), [redact(literals=[SECRET])]], ids=["plain", "redact"])
def test_chunking_never_changes_the_tokens(filters):
    for seed in range(SEEDS):
        text, tokens, events = generated(seed)
        own = [Token(piece, -start) for start, piece in tokens.items()]
        expected = kept(own, filters=filters)

        assert kept(events, filters=filters) == expected, seed
        assert filters or "".join(piece for piece, _ in expected) == text


def test_an_unfiltered_recording_and_cache_keep_the_tokens(tmp_path):
    _, _, events = generated(0)
    events += [Token("!", -0.5, {"?": -1.0})]
    source = record(events, tmp_path / "run.jsonl")
    first = result_of(lambda: source, cache=tmp_path / "cache.jsonl")
    cached = result_of(lambda: "not called", cache=tmp_path / "cache.jsonl")

    assert all(token.alternatives for token in first.tokens)
    assert result_of(replay(tmp_path / "run.jsonl", math.inf)).tokens == first.tokens
    assert repr(cached.tokens) == repr(first.tokens)


def test_what_a_filter_pieced_together_is_not_taken_for_a_later_copy():
    pieces = [f"{SECRET}\n", "a\n", SECRET, " a\n", "b\n"]
    assert kept(sent(("".join(pieces), pieces)), filters=[ByLine(drops=True)]) == [("b\n", 5)]


@pytest.mark.parametrize("text", ["a \x1b[31mb\x1b[0m c", "10%\r20% done\nok", "ab\bc\x1b[2Kd"])
@pytest.mark.parametrize("filters", [[], [redact("zz")]])
def test_a_terminals_codes_work_however_tokens_cut_them(text, filters):
    options = {"format": "text", "tokens": True, "filters": filters}
    for one, two in combinations(range(len(text)), 2):
        result = result_of(numbered(text[:one], text[one:two], text[two:]), **options)
        assert result.text == result_of(text, **options).text
        assert "\x1b" not in result.html
