"""Runs the recipes of docs/providers.md against the loopback mock."""

import ast
import asyncio
import re

import pytest

import ipystream
from tests.support import wire
from tests.support.shared import ROOT

for sdk in ("anthropic", "google.genai", "langchain_anthropic", "ollama", "openai", "requests"):
    pytest.importorskip(sdk)


@pytest.mark.filterwarnings("ignore:Received unexpected tool content block")
def test_every_recipe_shows_the_whole_response(server, monkeypatch):
    page = (ROOT / "docs" / "providers.md").read_text("utf-8")
    recipes = re.findall(r"^```py\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    code = "".join(recipe for recipe in recipes if "transformers" not in recipe)  # tests/model
    code = code.replace("http://localhost:8000", server.url)
    shown, display_stream = [], ipystream.display_stream

    def display_and_keep(source):
        shown.append(display_stream(source, view="none"))
        return shown[-1]

    monkeypatch.setattr(ipystream, "display_stream", display_and_keep)
    asyncio.run(eval(compile(code, "providers.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), {}))

    assert len(shown) == code.count("display_stream(")
    for result in shown:
        wire.assert_told(result.result() if isinstance(result, ipystream.Running) else result)
