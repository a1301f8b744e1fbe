"""Which adapter gets a chunk, and what becomes of a chunk that is nobody's."""

import re
import shutil
import subprocess
import sys

import pytest

from ipystream import display_stream, last_result
from ipystream.adapters import all_adapters
from ipystream.model.errors import ProviderError
from tests.support import wire
from tests.support.shared import ROOT


def run_python(code, folder):
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert not done.stderr
    return done.stdout.strip()


def test_the_documented_client_is_added_by_its_one_file(tmp_path):
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    page = page[page.index("## Add a client") : page.index("## Add a fence")]
    chunks, module = re.findall(r"^```\w+\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    shutil.copytree(ROOT / "ipystream", tmp_path / "ipystream")
    (tmp_path / re.search(r"Save this as `(.*?)`", page)[1]).write_text(module)
    code = f"""
import json, ipystream
chunks = [json.loads(line) for line in {chunks.splitlines()}]
r, cut = (ipystream.display_stream(each, view="none") for each in (chunks, chunks[:-1]))
print(r.reasoning, r.text, r.tool_calls, r.finish_reason, r.metrics.output_tokens, cut.status)
"""
    call = "ToolCall(id='t1', name='tide', arguments={'port': 'Oslo'})"

    told = run_python(code, tmp_path)

    assert told == f"They want a tide. Let me look. [{call}] tool_calls 9 truncated"


def test_plain_text_loads_no_adapter():
    code = """
import sys, ipystream
ipystream.display_stream((word for word in ["a", "b"]), view="none")
print([name for name in sys.modules if ".providers." in name or ".frameworks." in name])
"""
    assert run_python(code, ROOT) == "[]"


@pytest.mark.parametrize("api", wire.STREAMS)
def test_no_two_adapters_claim_a_chunk(api):
    for chunk in [*wire.STREAMS[api]("tools"), wire.WHOLES[api]()]:
        claims = [adapter for adapter in all_adapters() if adapter.matches(chunk)]
        assert len(claims) == (chunk != {"type": "ping"})


STRANGERS = [
    {"type": "note", "words": "wet quay"},
    {"name": "Ada", "error": "too long"},
    {"type": "error", "message": "no disk", "file": "a.txt"},
    {"model_version": "7", "score": 1},
    {"done": True, "message": "saved"},
    {"message": {"role": "user", "content": [{"text": "a"}]}, "thread": 1},
    {"type": "message", "role": "assistant", "words": ["a"]},
    {"event": "progress", "data": 1},
    {"metadata": {"pages": 3}},
    {"author": "Ada", "content": "a"},
    {"result": {"total": 3}},
]


@pytest.mark.parametrize("chunk", STRANGERS)
@pytest.mark.parametrize("api", [None, *wire.STREAMS])
def test_a_strangers_chunk_is_refused_and_what_arrived_is_kept(api, chunk):
    before = [*wire.STREAMS[api]("stop")] if api else wire.ANSWER

    with pytest.raises(TypeError, match=r"dict with the keys .*adapter=.*snapshots=True"):
        display_stream([*before, chunk], view="none")

    assert last_result().text == "".join(wire.ANSWER)


@pytest.mark.parametrize(
    "chunk",
    [
        {"error": "Gone"},
        {"error": {"message": "Gone", "code": 500}},
        {"type": "error", "code": None, "message": "Gone", "param": None, "sequence_number": 0},
        {"event_type": "error", "error": {"message": "Gone"}},
    ],
)
def test_an_error_and_nothing_else_is_a_providers(chunk):
    with pytest.raises(ProviderError, match="Gone"):
        display_stream([chunk], view="none")


def test_an_error_field_in_a_users_own_events_is_data():
    event = '{"name": "Ada", "error": "too long"}'

    assert event in display_stream([f"data: {event}\n\n"], view="none").text
