import json
from decimal import Decimal

import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzz.json import check
from ipystream import LimitError, Renderer, format_json_safely
from ipystream.formats.json import JsonFormat
from ipystream.model.options import Options
from tests.support.chunks import at_random, stream
from tests.support.documents import finished, glyphs, outcome, repair_cases, shown, started
from tests.support.shared import shared_rows

CASES = repair_cases("json")
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=60)

TEXTS = st.text(st.sampled_from(list("ab \"'\\/\n\t,:{}[]#`“”<&é😀\x00\x7f")), max_size=8)
SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
)
VALUES = st.recursive(
    SCALARS | TEXTS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXTS, inner, max_size=4),
    max_leaves=10,
)
DOCUMENTS = st.builds(
    lambda value, indent, ascii_only: json.dumps(value, indent=indent, ensure_ascii=ascii_only),
    VALUES,
    st.sampled_from([None, 0, 4]),
    st.booleans(),
)
JUNK = st.lists(
    st.sampled_from([*"{}[](),:\"'\\ \n1.e-“”/#*=a", "true", "\\ud83d", "```", "<think>"]),
    max_size=25,
).map("".join)


def grows_into(part, whole):
    """Say whether `whole` could be `part` with more at its end."""
    if type(part) is not type(whole):
        return False
    if isinstance(part, dict):
        keys_fit = list(part) == list(whole)[: len(part)]
        return keys_fit and grows_into(list(part.values()), list(whole.values()))
    if isinstance(part, list) and part:
        last = len(part) - 1
        return part[:last] == whole[:last] and grows_into(part[last], whole[last])
    return whole[: len(part)] == part if isinstance(part, str | list) else part == whole


def notes(text, *, close):
    format_ = JsonFormat(Options())
    format_.feed(text)
    if close:
        format_.close(cut=False)
    return format_.notes()


@pytest.mark.parametrize("title", CASES)
def test_repairs(title):
    text, value, message = CASES[title]
    result = finished(text, format="json", reasoning="off")
    assert result.json == json.loads(value)
    assert any(message in repair.message for repair in result.repairs)
    assert all(0 <= repair.position <= len(text) for repair in result.repairs)
    options = {"format": "json", "reasoning": "off"}
    assert outcome(text if len(text) < 40 else at_random(text, 1, 5), **options) == outcome(
        [text], **options
    )


@pytest.mark.parametrize("name", ["json", "auto"])
def test_every_document_that_a_parser_must_accept(name):
    for row in shared_rows("valid-json.jsonl"):
        for chunks in ([row["text"]], row["text"]):
            _, result = stream(chunks, format=name)
            assert (result.json, result.repairs) == (json.loads(row["text"]), []), row["id"]


@SEEDED
@given(DOCUMENTS)
def test_valid_json_takes_nothing_back(text):
    renderer, values, frames = Renderer(format="json"), [], []
    for char in text:
        renderer.feed(char)
        frames.append(glyphs(renderer.html()))
        if frames[-1]:
            values.append((renderer.result.json, repr(renderer.result.json)))
    result = renderer.close()
    assert (result.json, result.repairs) == (json.loads(text), [])
    assert all(grows_into(value, result.json) for value, _ in values)
    assert all(repr(value) == as_read for value, as_read in values)
    assert all(glyphs(result.html).startswith(frame) for frame in frames)
    assert result.html == finished(text, format="json").html


@SEEDED
@given(DOCUMENTS)
def test_every_cut_keeps_a_start_of_the_value(text):
    text = f"[{text}]"
    for cut in range(1, len(text)):
        result = finished(text[:cut], format="json")
        assert result.repairs
        assert all(repair.message.startswith("cut short") for repair in result.repairs)
        # The last digits of a number may be missing, which the repair says.
        assert text[cut - 1].isdigit() or grows_into(result.json, json.loads(text))


@SEEDED
@given(st.lists(VALUES, min_size=1, max_size=3))
def test_a_slip_elsewhere_changes_no_value(value):
    assert finished(json.dumps(value)[:-1] + ",]", format="json").json == value


@settings(SEEDED, max_examples=150)
@given(JUNK | st.text(max_size=20))
def test_any_text_is_safe_at_any_chunking(text):
    check(text.encode())


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I can't help with that [1].",
        "[No data found]",
        "{name} is unknown",
        '"Hello," he said.',
        "1. First",
        "None of these apply",
        "true story",
        "- [ ] int[] a",
    ],
)
def test_text_without_json_is_shown_and_gives_no_value(text):
    result = finished(text, format="json")
    assert shown(result.html) == text
    assert result.repairs == []
    with pytest.raises(ValueError, match="no JSON"):
        _ = result.json


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('{"a": 1, "b', {"a": 1}),
        ('{"a": 1, "b": ', {"a": 1}),
        ('{"a": tr', {}),
        ('{"a": 12', {}),
        ('{"a": 12,', {"a": 12}),
        ('{"a": ["gro', {"a": ["gro"]}),
        ('["a\\ud83d', ["a"]),
        ('["a\\ud83d\\ude00', ["a😀"]),
    ],
)
def test_the_value_so_far(text, value):
    assert started(text, format="json").result.json == value


def test_repairs_point_into_the_text():
    text = "{'a': True, \"b\": [1,], c: 2}"
    repairs = finished(text, format="json").repairs
    assert [text[repair.position] for repair in repairs] == ["'", "T", ",", "c"]


def test_the_layout_is_that_of_json_dumps_whatever_the_input_had():
    value = {"a": [1, {"b": None}, [], {}], "c": "x"}
    for indent in (None, 8):
        html = finished(json.dumps(value, indent=indent)).html
        assert shown(html) == json.dumps(value, indent=2) + "\n"
        assert html.count("<details") == 3


def test_tokens_show_as_written_and_escapes_as_characters():
    html = finished(r'{"a": 1.10, "a": 1e400, "b": "\u00e9\ud83d\ude00<b>\u0000\ud83d"}').html
    assert glyphs(html) == r'{"a":1.10,"a":1e400,"b":"é😀<b>\u0000\ud83d"}'


def test_tokens_are_coloured_and_open_containers_pending():
    renderer = started('{"a": [1, true, "x')
    page = lxml.html.fromstring(renderer.html())
    kinds = {span.text: span.get("class") for span in page.iter("span")}
    assert kinds == {'"a"': "ips-p", "1": "ips-n", "true": "ips-k", '"x': "ips-s"}
    assert len(page.find_class("ips-pending")) == 2
    assert "ips-pending" not in renderer.close().html


def test_prose_and_comments_are_shown():
    page = lxml.html.fromstring(finished('Hi <b>:\n{"a": 1 // one\n}\nBye', format="json").html)
    assert [aside.text for aside in page.find_class("ips-aside")] == ["Hi <b>:", "Bye"]
    assert page.find_class("ips-c")[0].text == "// one"


def test_notes():
    assert [note.label for note in notes("[1", close=False)] == ["JSON incomplete"]
    assert [note.label for note in notes("[1", close=True)] == ["JSON cut short"]
    assert notes("[1]", close=False) == notes("[1]", close=True) == []
    (note,) = notes("[" + "True," * 100 + "1]", close=True)
    assert note.details == ["read 'True' as true (100 times)"]
    (note,) = notes("[" + "".join(f"a{n}," for n in range(100)) + "1]", close=True)
    assert (note.label, len(note.details), note.details[-1]) == ("JSON repaired", 21, "and 80 more")


@pytest.mark.parametrize("name", ["json", "auto"])
def test_ordinary_variants_change_nothing(name):
    clean = '{\n"a": [1, "x"],\n"b": {"c": null}\n}'
    spaced = clean.replace(" ", "\xa0").replace("]", "\xa0]")
    for text in ("\ufeff" + clean, clean.replace("\n", "\r\n"), "\n\n \n" + clean, spaced):
        assert outcome(text, format=name) == outcome([clean], format=name)


def test_an_integer_past_pythons_digit_limit_stays_exact():
    digits = "7" * 5_000
    result = finished(f"[{digits}]")
    assert (result.json, result.repairs) == ([Decimal(digits)], [])
    assert digits in result.html


def test_past_the_nesting_limit():
    assert finished("[[[1]]]", max_depth=3).json == [[[1]]]
    result = finished("[[[[1]]]] end", format="json", max_depth=3)
    assert "max_depth=3" in result.html
    assert shown(result.html).endswith("[1]]]] end")
    with pytest.raises(LimitError, match="max_depth"):
        _ = result.json


def test_a_raised_nesting_limit_needs_no_recursion_and_no_deep_page():
    result = finished("[" * 3_000 + "]" * 3_000, max_depth=3_000)
    assert len(result.json) == 1
    assert result.html.count("<details") == 100


@pytest.mark.parametrize(
    ("text", "formatted", "is_valid"),
    [
        ('{"a":[1.10,{}]}', '{\n  "a": [\n    1.10,\n    {}\n  ]\n}', True),
        ('\ufeff\r\n{\r\n    "a":\xa01\r\n}\r\n', '{\n  "a": 1\n}', True),
        ('{"a":[1,"b, c', '{\n  "a": [\n    1,\n    "b, c', False),
        ("Here: {'a':1,} ok", "Here: {\n  'a': 1,\n} ok", False),
        ("No.", "No.", False),
        ("", "", False),
        ("42", "42", True),
    ],
)
def test_format_json_safely(text, formatted, is_valid):
    assert format_json_safely(text) == (formatted, is_valid)


def test_format_json_safely_names_a_wrong_type():
    with pytest.raises(TypeError, match="not dict"):
        format_json_safely({})


@settings(SEEDED, max_examples=400)
@given(st.lists(st.sampled_from([*"{}[](),:;\"' \n#", "//", "...", "word", '"word"', "word"])))
def test_no_letter_or_digit_is_dropped_without_a_repair_that_quotes_it(parts):
    words = [f"w{number}z" if number % 2 else f"7{number:03}" for number in range(len(parts))]
    text = '{"k": ' + "".join(map(str.replace, parts, ["word"] * len(parts), words))
    result = finished(text, format="json")
    kept = repr(result.json) + "".join(repair.message for repair in result.repairs)
    assert [word for word in words if word in text and word not in kept] == []


@pytest.mark.parametrize(
    ("source", "second"),
    [
        ('{"a": 10%, "b"}', {"a": 10}),
        ('{"a": 1, "b"}', {"a": 1, "b": ""}),
        ('{"a": 1, "b"}', {"a": 1, "b": None}),
        ('{"a": 1, "b"}', {"b": 1}),
    ],
)
def test_a_second_reading_that_drops_or_makes_up_anything_is_refused(monkeypatch, source, second):
    monkeypatch.setattr("json_repair.loads", lambda _: second)
    assert list(finished(source).json) == ["a"]
    assert not any("json-repair" in repair.message for repair in finished(source).repairs)


def test_the_second_reader_replaces_only_the_value_that_lost_content(monkeypatch):
    monkeypatch.setattr("json_repair.loads", lambda _: {"b": [2, "c"]})
    result = finished('{"a": 1}\n{"b": 2, "c"}\n{"d": True}')
    assert result.json == [{"a": 1}, {"b": [2, "c"]}, {"d": True}]
    assert [each.position for each in result.repairs if "json-repair" in each.message] == [9]


@pytest.mark.parametrize("value", ['"' + "x" * 30_000 + '"', "[" * 60 + "]" * 60], ids=len)
def test_the_second_reader_is_given_nothing_huge_or_deep(monkeypatch, value):
    calls = []
    monkeypatch.setattr("json_repair.loads", calls.append)
    assert list(finished(f'{{"a": {value}, "b"}}').json) == ["a"]
    assert calls == []
