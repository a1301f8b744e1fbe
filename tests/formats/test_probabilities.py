"""Probabilities as data: `result.probabilities` and `to_pandas(probabilities=True)`."""

import json
import math
import random

import lxml.html
import pydantic
import pytest

from ipystream import Finish, Renderer, Token, display_stream


def chunks_of(marked):
    """Tokens are parted by `¦`. Each has a probability of a half, but one in `«»` has none."""
    pieces = marked.split("¦")
    return [each[1:-1] if each[:1] == "«" else Token(each, math.log(0.5)) for each in pieces]


def result_of(marked, **options):
    return display_stream(chunks_of(marked), view="none", **options)


def rounded(value):
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 6))


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ('{"¦a¦":¦ "¦Ju¦piter¦",¦ "n":¦ ¦7¦9¦8¦}', {"a": 0.25, "n": 0.125}),
        ('{"a": "Ju¦piter", "b": [true¦, null]}', {"a": 0.25, "b": [0.5, 0.5]}),
        ('["¦a¦\\¦n¦\\u00¦e9¦"]', [0.03125]),
        ('["¦a¦«b»¦", "¦c¦"]', [None, 0.5]),
        ('«{"a": "»¦x¦«"}»', {"a": 0.5}),
        ('["", [], {}]', [None, [], {}]),
        ('```json\n[True, \'a\', b, 0x1, NaN, "C:\\x", "a\nb", 1]', [*[None] * 7, 0.5]),
        ('```json\n{a: 1 "b" "c",}', {"a": 0.5, "b": 0.5}),
        ('{"a": 1, "b": "cu', {"a": 0.5, "b": None}),
        ('{"a": "x", "b": 79', {"a": 0.5, "b": None}),
        ('{"a": 1, "a": ¦2¦3}', {"a": 0.25}),
        ('{"a": 1}\n¦{"a": 2¦2}', [{"a": 0.5}, {"a": 0.25}]),
        ("4¦2", 0.25),
        ('Here:\n\n> ```json\n> {\n>  "a": ¦1¦2¦\n> }\n> ```', {"a": 0.25}),
        ('It is {"a": ¦1¦2¦}, I think.', {"a": 0.25}),
        ('<think>¦1¦</think>¦{"a":\r\n¦1¦}', {"a": 0.5}),
    ],
)
def test_a_value_has_the_product_of_its_own_tokens(marked, expected):
    assert rounded(result_of(marked).probabilities) == expected


def test_any_tokens_give_the_product_of_those_that_touch_the_value():
    values = ["Zoë", -12.5, True, 'a "b"\n', 1000000]
    text = json.dumps([{"key": value} for value in values], indent=1)
    for seed in range(20):
        dice = random.Random(seed)
        starts = [0, *sorted(dice.sample(range(1, len(text)), 40))]
        spans = list(zip(starts, [*starts[1:], len(text)], strict=True))
        tokens = [Token(text[start:end], -dice.random()) for start, end in spans]
        result = display_stream(tokens, view="none")
        expected = []
        for value in values:
            own = json.dumps(value).removeprefix('"').removesuffix('"')
            first, last = text.index(own), text.index(own) + len(own)
            touching = (
                token.logprob
                for token, (start, end) in zip(tokens, spans, strict=True)
                if start < last and first < end
            )
            expected.append(math.exp(sum(touching)))

        assert [each["key"] for each in result.probabilities] == pytest.approx(expected)
        assert list(result.to_pandas(probabilities=True).key_probability) == pytest.approx(expected)


def test_a_stream_without_tokens_has_the_shape_and_no_numbers():
    assert result_of('«{"a": [1]}»').probabilities == {"a": [None]}
    with pytest.raises(ValueError, match="holds no JSON"):
        _ = result_of("Hello").probabilities


def test_an_unfinished_value_has_no_probability():
    renderer = Renderer()
    for chunk in chunks_of('{"a": 1, "b": "¦Ju'):
        renderer.feed(chunk)

    assert renderer.result.probabilities == {"a": 0.5, "b": None}
    assert display_stream([Token("42", -1), Finish("length")], view="none").probabilities is None


def test_changing_a_value_in_mid_stream_does_not_change_the_final_one():
    for before, after in [("", ""), ("See:\n\n```json\n", "\n```\n\nThat is all.")]:
        renderer = Renderer()
        renderer.feed(before + '[{"a": [1]}, 2' + "]" * bool(after) + after)
        renderer.result.json[0]["a"].append("mine")
        renderer.feed("]" * (not after))
        renderer.close()

        assert renderer.result.json == [{"a": [1]}, 2]


TABLES = {
    "JSON": '{"rows": [{"name": "¦Ju¦piter¦", "n": ¦7¦9¦8¦}, {"name": "¦«Mars»¦", "n": ¦2¦}]}',
    "JSON Lines": '{"name": "¦Ju¦piter¦", "n": ¦7¦9¦8¦}\n{"name": ¦Mars¦, "n": ¦2¦}',
    "CSV": '```csv\nname,n\n"¦Ju¦piter¦",¦7¦9¦8¦\n¦«Mars»¦,¦2¦\n```',
    "Markdown": "So:\n\n| name | n |\n|-|-|\n| ¦**¦Ju¦piter¦**¦ | 7¦9¦8¦ |\n| ¦«Mars»¦ | 2 |\n",
}


@pytest.mark.parametrize("format_name", ["auto", "table"])
@pytest.mark.parametrize("marked", TABLES.values(), ids=TABLES)
def test_a_table_has_a_column_of_probabilities_for_each_of_its_own(marked, format_name):
    result = result_of(marked, format=format_name, tokens=True)
    frame = result.to_pandas(probabilities=True)
    shaded = [each.text_content() for each in lxml.html.fromstring(result.html).iter("u")]

    assert list(frame) == ["name", "n", "name_probability", "n_probability"]
    assert frame[["name", "n"]].equals(result.to_pandas())
    assert list(frame.name_probability) == pytest.approx([0.25, math.nan], nan_ok=True)
    assert list(frame.n_probability) == pytest.approx([0.125, 0.5])
    assert {"Ju", "piter", "7", "9", "8"} <= set(shaded)


class Item(pydantic.BaseModel):
    tags: list[str]
    size: int = 0


def test_probabilities_stay_with_their_rows_when_one_is_left_out():
    result = result_of('[{"tags": 1}, {"tags": ["¦a¦", "¦b¦c¦"]}]', schema=list[Item])
    [row] = result.to_pandas(probabilities=True).to_dict("records")

    assert row["tags_probability"] == pytest.approx(0.125)
    assert math.isnan(row["size_probability"])  # a default, which the model did not write


def test_a_column_is_never_replaced():
    with pytest.raises(ValueError, match="'a_probability' is a column"):
        result_of('[{"a": 1, "a_probability": 2}]').to_pandas(probabilities=True)
