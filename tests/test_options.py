from dataclasses import fields

import pytest

from ipystream import Renderer, StreamDisplay
from ipystream.model.options import OptionArguments, Options


def test_the_keywords_are_the_options():
    assert list(OptionArguments.__annotations__) == [
        field.name for field in fields(Options) if field.name not in ("mask", "is_split")
    ]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        (
            {"format": "yaml"},
            ValueError,
            "'auto', 'markdown', 'json', 'xml', 'table', 'text', not 'yaml'",
        ),
        ({"dialect": None}, ValueError, "'chat', 'gfm'"),
        ({"reasoning": "show"}, ValueError, "'fold', 'open', 'hide', 'off'"),
        ({"view": "popup"}, ValueError, "'output', 'widget', 'terminal', 'final', 'none'"),
        ({"markers": "<a>"}, ValueError, "pair"),
        ({"images": ["https://example.org/"]}, ValueError, "host names"),
        ({"max_chars": 0}, ValueError, "positive integer"),
        ({"wait_for_thinking": -1}, ValueError, "seconds"),
        ({"stats": "yes"}, ValueError, "True or False"),
        ({"filters": ["upper"]}, TypeError, "not str"),
        ({"model": 4}, TypeError, "not int"),
        ({"fromat": "json"}, TypeError, "'fromat'; the options are format"),
    ],
)
def test_a_bad_option_names_the_valid_ones(options, error, message):
    with pytest.raises(error, match=message):
        StreamDisplay(**options)


def test_a_bad_default_view_is_blamed_on_its_variable(monkeypatch):
    monkeypatch.setenv("IPYSTREAM_VIEW", "popup")
    with pytest.raises(ValueError, match="IPYSTREAM_VIEW must be one of"):
        StreamDisplay()


def test_letter_case_does_not_matter():
    assert Options.parse({"format": "JSON", "images": "Example.org"}) == Options(
        format="json", images=frozenset({"example.org"})
    )


def test_a_renderer_has_no_view():
    with pytest.raises(TypeError, match="unknown option 'view'"):
        Renderer(view="none")
