"""A finished result is plain data."""

import copy
import gc
import pickle
import sys
import threading
import types

import pydantic
import pytest

from ipystream import (
    Citation,
    Image,
    Reasoning,
    Renderer,
    Text,
    ToolCall,
    ToolResult,
    display_stream,
    last_result,
    redact,
    render,
)
from tests.support.chunks import stream

PNG = b"\x89PNG\r\n\x1a\n" + bytes(8)
RUN = [
    Reasoning("Hmm.", "planner"),
    ToolCall("1", "f", {"a": 1}, "planner"),
    ToolResult("1", {"b": 2}),
    Image(PNG, "image/png"),
    Text("```dot\na -> b\n```\n\nSee", "writer"),
    Citation("https://example.org", speaker="writer"),
    Text('\n\n```json\n{"c": 3,}\n```', "writer"),
]
COPIES = [copy.deepcopy, lambda result: pickle.loads(pickle.dumps(result))]
ATTRIBUTES = "text speakers reasoning raw html json repairs tool_calls citations images metrics"


@pytest.mark.parametrize("make_copy", COPIES)
@pytest.mark.parametrize("was_drawn", [True, False])
def test_a_copy_has_all_of_it_and_looks_the_same(make_copy, was_drawn):
    options = {
        "filters": [redact(), lambda text: text],
        "fences": {"dot": lambda _: "<b>drawn</b>"},
    }
    result = stream(RUN, **options)[1] if was_drawn else display_stream(RUN, view="none", **options)
    same = make_copy(result)
    for name in ATTRIBUTES.split():
        assert getattr(same, name) == getattr(result, name)
    assert same.tool_calls[0].result == {"b": 2}
    assert same._repr_mimebundle_() == result._repr_mimebundle_()
    assert "<b>drawn</b>" in same.html


@pytest.mark.parametrize("make_copy", COPIES)
def test_a_deep_value_can_be_copied(make_copy):
    result = render("[" * 900 + "]" * 900, format="json", max_depth=1000)
    assert result.json
    assert make_copy(result).html == result.html


def test_it_holds_no_parser_lock_or_source():
    renderer = Renderer(filters=[redact()])
    for chunk in RUN:
        renderer.feed(chunk)
        renderer.html()
    assert renderer.result.json == {"c": 3}
    found, stack = {}, [renderer.close()]
    while stack:
        item = stack.pop()
        if id(item) not in found and not isinstance(item, type | types.FunctionType):
            found[id(item)] = type(item).__module__
            stack += gc.get_referents(item)
    layers = {name.split(".")[1] if "ipystream" in name else name for name in found.values()}
    assert layers == {"builtins", "model", "stream", "transcript"}


def test_an_error_that_cannot_be_pickled_keeps_its_name_and_message():
    class QuotaError(Exception):
        def __init__(self, *, spent):
            super().__init__(f"{spent} spent")
            self.lock = threading.Lock()

    def source():
        yield "Kept"
        raise QuotaError(spent=7)

    with pytest.raises(QuotaError):
        display_stream(source(), view="none")
    for make_copy in COPIES:
        again = make_copy(make_copy(last_result()))
        assert (again.status, type(again.error).__name__) == ("failed", "QuotaError")
        assert (again.text, str(again.error)) == ("Kept", "7 spent")


def test_a_schema_or_a_tools_value_that_cannot_be_pickled_costs_nothing_that_is_shown():
    class Local(pydantic.BaseModel):
        a: int

    chunks = [ToolCall("1", "f"), ToolResult("1", threading.Lock()), '{"a": "x"}']
    result = display_stream(chunks, view="none", schema=Local)
    again = pickle.loads(pickle.dumps(result))
    with pytest.raises(ValueError, match="schema could not be pickled"):
        assert again.rows
    assert "lock" in again.tool_calls[0].result
    assert "Does not fit the schema" in again._repr_mimebundle_()["text/html"]


def test_a_running_result_refuses_to_be_pickled():
    with pytest.raises(TypeError, match="once its stream has ended"):
        pickle.dumps(Renderer().result)


def test_a_schema_finds_json_in_the_one_forced_call():
    call, schema = ToolCall("1", "answer", '{"a": 1}'), dict[str, int]
    assert stream(['Such as `{"a": 0}`.', call], schema=schema)[1].parsed == {"a": 1}
    assert stream(['{"a": 2}', call], schema=schema)[1].parsed == {"a": 2}
    with pytest.raises(ValueError, match="no JSON"):
        assert stream([call, ToolCall("2", "other", "{}")], schema=schema)[1].parsed


def test_code_comes_from_every_run_of_the_answer():
    result = stream(["```python\na\n```", ToolCall("1", "f"), "```sh\nb\n```\n```Python\nc\n```"])[
        1
    ]
    assert [code.strip() for code in result.code("python")] == ["a", "c"]
    assert len(result.code()) == 3


def test_to_pandas_says_so_if_pandas_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        render('[{"a": 1}]').to_pandas()
