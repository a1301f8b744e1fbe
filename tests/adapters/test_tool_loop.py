"""The manual's tool loop, with each real client against the loopback mock."""

import ast
import asyncio
import json
import re
from unittest.mock import Mock

import lxml.html
import pytest

from ipystream import Finish, StreamDisplay, ToolCall, display_stream, render
from tests.support import wire
from tests.support.shared import ROOT

pytest.importorskip("openai")
from tests.adapters.test_sdks import Clients, _one_tls_context  # noqa: F401

MANUAL = (ROOT / "docs/conversations.md").read_text(encoding="utf-8")
LOOP = re.search(r"^```py\n(.*?)^```", MANUAL, re.M | re.S)[1]
QUESTION = "Where is it warmer?"
# For each API: the client, its request, and its row in the manual's table of tool messages.
APIS = {
    "chat": ("openai", None, None),
    "responses": (
        "openai",
        "client.responses.create(model=model, input=history, stream=True)",
        "Responses",
    ),
    "anthropic": (
        "anthropic",
        "client.messages.create(model=model, messages=history, max_tokens=99, stream=True)",
        "Anthropic",
    ),
    "gemini": (
        "gemini",
        "client.models.generate_content_stream(model=model, contents=history)",
        "Gemini",
    ),
    "ollama": ("ollama", "client.chat(model, history, stream=True)", "Ollama"),
}


def loop_for(request, row, is_async):
    code = LOOP.replace("StreamDisplay()", "StreamDisplay(view='none')")
    if request:
        reply = re.search(rf"^\| {row} \| `(.*?)`", MANUAL, re.M)[1]
        code = re.sub(r"client\.chat.*?\)", request, code, flags=re.S)
        code = re.sub(r"append\(.*\)", f"append({reply})", code)
    code = code.replace("= display_stream", "= await display_stream") if is_async else code
    return compile(code, "conversations.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shown(result):
    page = lxml.html.fromstring(result._repr_mimebundle_()["text/html"])
    headings = [each.text_content() for each in page.find_class("ips-speaker")]
    rows = [each[0].text_content() for each in page.find_class("ips-call")]
    return headings, [re.sub(r" \([\d.]+ s\)$", "", row) for row in rows]


@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize("api", APIS)
def test_the_loop_shows_the_question_and_each_call_with_its_result(server, api, is_async):
    name, request, row = APIS[api]
    client = Clients(server.url, is_async).client(name)
    question = {"parts": [{"text": QUESTION}]} if api == "gemini" else {"content": QUESTION}
    names = {
        "client": client.aio if is_async and api == "gemini" else client,
        "model": server.script(wire.CALLS, wire.CALLS[1:]),
        "history": [{"role": "user", **question}],
        "tools": [],
        "functions": {"forecast": lambda city: f"Warm in {city[-4:]}"},
    }
    if outcome := eval(loop_for(request, row, is_async), names):
        asyncio.run(outcome)

    paulo = '✓ forecast city: "São Paulo" → "Warm in aulo"'
    oslo = '✓ forecast city: "Oslo" → "Warm in Oslo"'
    run, result = names["run"].result, names["result"]
    assert shown(run) == (["User", "Assistant"], [paulo, oslo, oslo])
    assert (result.text, result.tool_calls) == ("".join(wire.ANSWER), [])
    assert run.metrics.output_tokens == 3 * result.metrics.output_tokens
    assert json.dumps(server.requests[-1]).count("Warm in") == 3

    again = render(json.loads(json.dumps(names["history"])))
    assert shown(again) == shown(run)
    assert (again.text, again.reasoning) == (run.text, run.reasoning)
    assert again.messages == run.messages


def test_the_loop_runs_calls_that_are_written_as_text_and_saves_its_page(tmp_path):
    call = '<tool_call>{"name": "forecast", "arguments": {"city": "%s"}}</tool_call>'
    answers = iter([call % "Oslo", call % "Rome", "Rome."])

    def create(**_):
        choice = {"index": 0, "delta": {"content": next(answers)}, "finish_reason": "stop"}
        return iter([{"object": "chat.completion.chunk", "choices": [choice]}])

    names = {
        "client": Mock(**{"chat.completions.create": create}),
        "model": "local",
        "history": [{"role": "user", "content": QUESTION}],
        "tools": [],
        "functions": {"forecast": lambda city: f"Warm in {city}"},
    }
    exec(loop_for(None, None, is_async=False), names)

    rows = [f'✓ forecast city: "{city}" → "Warm in {city}"' for city in ("Oslo", "Rome")]
    assert shown(names["run"].result) == (["User", "Assistant"], rows)
    assert shown(render(names["history"])) == (["User", "Assistant"], rows)
    assert "Warm in Rome" in (tmp_path / "run.html").read_text(encoding="utf-8")


def test_the_plain_text_of_a_loop_keeps_its_order_and_how_each_response_ended():
    with StreamDisplay(view="none") as run:
        run.write({"role": "user", "content": QUESTION})
        display_stream([ToolCall("1", "forecast", {})], view=run)
        display_stream(["In Ro", Finish("length")], view=run)

    assert run.result._repr_mimebundle_()["text/plain"].split("\n\n") == [
        *("[User]", QUESTION, "[Assistant]"),
        *("forecast({})", "In Ro", "[Cut off by the token limit]"),
    ]
