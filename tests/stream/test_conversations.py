"""Messages as chunks."""

import asyncio
import json
import re
from base64 import b64encode
from functools import partial

import lxml.html
import pytest
from pydantic import BaseModel

from ipystream import (
    Cache,
    Citation,
    Finish,
    StreamDisplay,
    Text,
    ToolCall,
    display_stream,
    record,
    redact,
    render,
    replay,
)
from ipystream.model.errors import LimitError
from tests.support.page_text import page_text

PNG = b"\x89PNG\r\n\x1a\n" + b"\0" * 300
BASE64 = b64encode(PNG).decode()
ASKED = "**Oslo**?\n  <b>now</b>"
LONG = "x" * 2_000
CALL = {"name": "forecast", "arguments": '{"city": "Oslo"}'}
SYSTEM = {"role": "system", "content": "Be brief."}


def user(content, **fields):
    return {"role": "user", "content": content, **fields}


def assistant(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def chat():
    return [
        SYSTEM,
        user(ASKED),
        assistant(None, reasoning_content="Hm.", tool_calls=[{"id": "a", "function": CALL}]),
        {"role": "tool", "tool_call_id": "a", "content": "4 °C"},
        assistant("It is **cold**."),
    ]


def chat_objects():
    message = pytest.importorskip("openai.types.chat").ChatCompletionMessage
    return [message.construct(**m) if m["role"] == "assistant" else m for m in chat()]


def responses():
    return [
        SYSTEM,
        {"type": "message", **user([{"type": "input_text", "text": ASKED}])},
        {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "function_call", "call_id": "a", **CALL},
        {"type": "function_call_output", "call_id": "a", "output": "4 °C"},
        {"type": "message", **assistant([{"type": "output_text", "text": "It is **cold**."}])},
    ]


def responses_objects():
    types, items = pytest.importorskip("openai.types.responses"), responses()
    items[2] = types.ResponseReasoningItem.construct(**items[2])
    items[3] = types.ResponseFunctionToolCall.construct(**items[3])
    items[5] = types.ResponseOutputMessage.construct(**items[5])
    return items


def anthropic():
    use = {"type": "tool_use", "id": "a", "name": "forecast", "input": {"city": "Oslo"}}
    return [
        SYSTEM,
        user([{"type": "text", "text": ASKED}]),
        assistant([{"type": "thinking", "thinking": "Hm.", "signature": "s"}, use]),
        user([{"type": "tool_result", "tool_use_id": "a", "content": "4 °C"}]),
        assistant([{"type": "text", "text": "It is "}, {"type": "text", "text": "**cold**."}]),
    ]


def anthropic_objects():
    types, messages = pytest.importorskip("anthropic.types"), anthropic()
    thought, use = messages[2]["content"]
    messages[2] = assistant([types.ThinkingBlock(**thought), types.ToolUseBlock(**use)])
    messages[4] = types.Message.construct(type="message", stop_reason="end_turn", **messages[4])
    return messages


def gemini():
    call = {"functionCall": {"id": "a", "name": "forecast", "args": {"city": "Oslo"}}}
    reply = {"functionResponse": {"name": "forecast", "response": {"result": "4 °C"}}}
    return [
        {"role": "system", "parts": [{"text": "Be brief."}]},
        {"parts": [{"text": ASKED}]},
        {"role": "model", "parts": [{"text": "Hm.", "thought": True}, call]},
        {"role": "user", "parts": [reply]},
        *({"role": "model", "parts": [{"text": piece}]} for piece in ("It is **co", "ld**.")),
    ]


def gemini_objects():
    return [pytest.importorskip("google.genai.types").Content(**each) for each in gemini()]


def ollama():
    call = {"function": {"name": "forecast", "arguments": {"city": "Oslo"}}}
    return [
        *chat()[:2],
        assistant("", thinking="Hm.", tool_calls=[call]),
        {"role": "tool", "content": "4 °C"},
        chat()[-1],
    ]


def ollama_objects():
    return [pytest.importorskip("ollama").Message(**each) for each in ollama()]


def langchain_objects():
    kinds = pytest.importorskip("langchain_core.messages")
    call = {"id": "a", "name": "forecast", "args": {"city": "Oslo"}}
    return [
        kinds.SystemMessage("Be brief."),
        kinds.HumanMessage(ASKED),
        kinds.AIMessage([{"type": "reasoning", "reasoning": "Hm."}], tool_calls=[call]),
        kinds.ToolMessage("4 °C", tool_call_id="a"),
        kinds.AIMessage("It is **cold**."),
    ]


def langchain_dicts():
    return pytest.importorskip("langchain_core.messages").messages_to_dict(langchain_objects())


def langchain_serialised():
    return pytest.importorskip("langchain_core.load").dumpd(langchain_objects())


def langchain_pairs():
    return [("system", "Be brief."), ("human", ASKED), *langchain_objects()[2:]]


FORMS = [
    *(chat, chat_objects, responses, responses_objects, anthropic, anthropic_objects),
    *(gemini, gemini_objects, ollama, ollama_objects),
    *(langchain_objects, langchain_dicts, langchain_serialised, langchain_pairs),
]


def page_of(result):
    return lxml.html.fromstring(result._repr_mimebundle_()["text/html"])


def texts(result, name):
    return [each.text_content() for each in page_of(result).find_class(name)]


def logged(history):
    return json.loads(json.dumps(history, default=lambda each: each.model_dump(mode="json")))


def written(history):
    with StreamDisplay(view="none") as out:
        for message in history:
            out.write(message)
    return out.result


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_page_through_every_entry(form):
    history, expected = form(), render(chat()).html
    for result in (
        render(history),
        render(logged(history)),
        display_stream(history, view="none"),
        display_stream([history], view="none"),
        written(history),
    ):
        assert result.html == expected
        assert (result.text, result.reasoning) == ("It is **cold**.", "Hm.")
        assert [(call.name, call.result) for call in result.tool_calls] == [("forecast", "4 °C")]
        assert result.status == "complete"


def test_turns_are_named_and_typed_text_stays_as_typed():
    long = "word " * 500
    result = render([*chat(), user(long, name="Ada"), {"role": "critic", "content": "<think>No"}])
    assert texts(result, "ips-speaker") == ["System", "User", "Assistant", "User (Ada)", "Critic"]
    assert texts(result, "ips-text")[:2] == ["Be brief.", ASKED]
    assert texts(result, "ips-text")[-2:] == [long, "<think>No"]
    boxes = page_of(result).find_class("ips-message")
    assert [box.tag for box in boxes] == ["details", "div", "details", "div"]
    assert texts(render(user("Alone")), "ips-speaker") == ["User"]
    assert "[User]\n\n**Oslo**?" in result._repr_mimebundle_()["text/plain"]


def test_an_empty_turn_keeps_its_place():
    result = render([user(""), assistant(None), user("Hello?")])
    assert texts(result, "ips-speaker") == ["User", "Assistant", "User"]
    assert texts(result, "ips-notice") == ["An empty message"] * 2


def test_only_the_assistant_gives_the_answer():
    data = '```json\n[{"n": %d}]\n```'
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{BASE64}"}}
    result = render([user(data % 1), assistant(data % 2), user(data % 3), user([image])])
    assert (result.text, result.json, result.rows) == (data % 2, [{"n": 2}], [{"n": 2}])
    assert (len(result.code()), result.images, result.raw) == (1, [], data % 2)
    assert result.messages == [assistant(data % 2)]


def test_plain_text_between_messages_is_a_turn_of_its_own():
    result = display_stream([user("1"), "One", user("2"), assistant("Two"), "Three"], view="none")
    assert result.messages == list(map(assistant, ["One", "Two", "Three"]))


def test_a_question_may_come_before_an_async_stream():
    async def answer():
        yield "Four."

    result = display_stream([user("2 + 2?"), answer()], view="none").partial
    assert (texts(result, "ips-message"), result.text) == (["2 + 2?"], "Four.")


def test_the_time_to_the_first_chunk_is_the_answers():
    async def answer():
        await asyncio.sleep(0.05)
        yield "Four."

    result = display_stream([chat(), answer()], view="none").partial
    assert result.metrics.time_to_first_chunk > 0.04


@pytest.mark.parametrize(
    "message",
    [
        user([{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{BASE64}"}}]),
        user([{"type": "input_image", "image_url": f"data:image/png;base64,{BASE64}"}]),
        user([{"type": "image", "source": {"type": "base64", "data": BASE64}}]),
        user([{"type": "image", "base64": BASE64, "mime_type": "image/png"}]),
        user("", images=[PNG]),
        user("", images=[BASE64]),
        {"role": "user", "parts": [{"inline_data": {"data": PNG, "mime_type": "image/png"}}]},
        {"role": "user", "parts": [{"inlineData": {"data": BASE64, "mimeType": "image/png"}}]},
    ],
)
def test_an_image_that_holds_its_bytes_shows(message):
    assert page_of(render(message)).xpath("//img/@src") == [f"data:image/png;base64,{BASE64}"]


@pytest.mark.parametrize(
    ("block", "name"),
    [
        ({"type": "image_url", "image_url": {"url": "https://a.org/x.png"}}, "https://a.org/x.png"),
        ({"type": "image", "source": {"type": "url", "url": "https://a.org/y"}}, "https://a.org/y"),
        ({"type": "file", "file": {"filename": "a.pdf", "file_data": "data:;base64,AA"}}, "a.pdf"),
        ({"type": "input_file", "file_id": "file-1"}, "file-1"),
        ({"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}, "audio"),
        ({"type": "document", "title": "Deed", "source": {"type": "text", "data": "x"}}, "Deed"),
        ({"fileData": {"fileUri": "gs://b/v.mp4", "mimeType": "video/mp4"}}, "gs://b/v.mp4"),
        ({"inline_data": {"data": b"%PDF", "mime_type": "application/pdf"}}, "application/pdf"),
        ({"type": "hologram"}, "hologram"),
        ({"scent": {}}, "scent"),
    ],
)
def test_any_other_attachment_or_part_is_named_and_loads_nothing(block, name):
    result = render(user([block]), images=True)
    assert name in texts(result, "ips-notice")[0]
    assert not page_of(result).xpath("//*[@src]")


@pytest.mark.parametrize(
    "message",
    [
        assistant([{"type": "hologram"}]),
        {"role": "model", "parts": [{"hologram": {}}]},
        {"type": "ai", "content": [{"type": "hologram"}]},
        {"type": "hologram", "id": "item-1"},
    ],
)
def test_an_unknown_part_of_an_answer_is_named(message):
    assert "hologram" in texts(render([user("Hi"), message]), "ips-notice")[0]


def test_a_result_that_matches_no_call_still_shows():
    strays = [{"role": "tool", "tool_call_id": key, "content": f"{key}!"} for key in "axx"]
    result = render([*chat()[:4], *strays])
    assert texts(result, "ips-call-outcome") == ["→ 4 °C", "→ a!", "→ x!", "→ x!"]


def test_a_result_joins_a_call_that_was_written_as_text():
    call = '<tool_call>{"name": "f", "arguments": {}}</tool_call>'
    result = render([assistant(call), {"role": "tool", "name": "f", "content": "Done"}])
    assert [call.result for call in result.tool_calls] == ["Done"]


def test_filters_limits_and_recordings_cover_every_turn(tmp_path):
    history = [user("My key: hunter2", name="hunter2"), *chat(), user("", images=[PNG])]
    filters, path = [redact("hunter2")], tmp_path / "chat.jsonl"
    masked = render(history, filters=filters)
    assert "hunter2" not in str(masked._repr_mimebundle_())
    list(record(history, path, filters=filters))
    assert "hunter2" not in path.read_text(encoding="utf-8")
    assert display_stream(replay(path), view="none").html == masked.html

    list(record(history, tmp_path / "whole.jsonl"))
    again = display_stream(replay(tmp_path / "whole.jsonl"), view="none")
    assert (again.html, again.messages) == (render(history).html, render(history).messages)
    with pytest.raises(LimitError, match="max_chars"):
        render(user("x" * 11), max_chars=10)


@pytest.mark.parametrize(
    "chunk",
    [
        user("Hi", name=LONG),
        {"role": LONG, "content": "Hi"},
        user([{"type": "input_file", "filename": LONG}]),
        Text("Hi", speaker=LONG),
        ToolCall("a", LONG, {}),
        Citation("https://a.org", "A", LONG),
    ],
    ids=["name", "role", "file", "speaker", "tool", "quote"],
)
def test_names_and_sources_are_within_the_limit(chunk):
    with pytest.raises(LimitError, match=r"names and sources.*max_chars"):
        render(chunk, max_chars=1_000)


def test_the_plain_terminal_keeps_other_turns_off_stdout(capsys):
    display_stream(chat(), view="terminal")
    out, errors = capsys.readouterr()
    assert out == "It is **cold**.\n"
    assert errors.startswith(f"[System]\n[Be brief.]\n[User]\n[{ASKED}]\n[Assistant]\n")


class Line(BaseModel):
    role: str
    content: str


class Count(BaseModel):
    n: int


def test_records_with_a_role_are_still_rows():
    records = [user("Hi"), assistant("Hello")]
    assert display_stream(records, view="none", format="table").rows == records
    assert len(display_stream(records, view="none", schema=Line).rows) == 2
    with pytest.raises(TypeError, match="cannot stream"):
        render({"role": "admin", "name": "Ada"})


def test_a_question_is_no_row_of_its_answer():
    exchange = [user("Count"), iter(['[{"n": 1}]'])]
    assert display_stream(exchange, view="none", format="table").rows == [{"n": 1}]
    assert render([user("Count"), assistant('{"n": 1}')], schema=Count).parsed == Count(n=1)


def test_a_finish_ends_a_speakers_turn():
    lines = [("Q1", "q"), ("A1", "a"), ("Q2", "q"), ("A2", "a")]
    events = [each for text, who in lines for each in (Text(text, who), Finish(speaker=who))]
    assert display_stream(events, view="none").text.split() == ["Q1", "A1", "Q2", "A2"]


@pytest.mark.parametrize("chunks", [["user", " says"], ("model", " is")])
def test_two_chunks_of_text_are_no_message(chunks):
    assert display_stream(chunks, view="none").text == "".join(chunks)


def test_a_lone_answer_counts_as_the_first_chunk():
    assert display_stream(assistant("Hi"), view="none").metrics.time_to_first_chunk is not None


def test_fields_beside_the_content_are_read():
    blocks = [{"type": "text", "text": "So."}]
    result = render(assistant(blocks, reasoning_content="Hm.", audio={"id": "a"}))
    assert (result.reasoning, result.text) == ("Hm.", "So.")
    assert texts(result, "ips-notice") == ["Attached: audio"]
    result = render(assistant("", tool_calls=[{"id": "a", "name": "f", "args": {"n": 1}}]))
    assert [(call.name, call.arguments) for call in result.tool_calls] == [("f", {"n": 1})]


def test_a_cited_turn_looks_as_it_did_when_it_streamed():
    source = {"url": "https://a.org", "title": "A", "start_index": 0, "end_index": 5}
    message = assistant("Cold. So.", annotations=[{"type": "url_citation", "url_citation": source}])
    response = {"object": "chat.completion", "choices": [{"message": message}]}
    assert render(message).html == render(response).html
    assert "Cold.<sup>" in render(message).html


@pytest.mark.parametrize("is_inner", [False, True])
def test_each_turn_has_its_own_sources_under_it(is_inner):
    one, two = Citation("https://a.org", "One"), Citation("https://b.org", "Two")
    with StreamDisplay(view="none") as run:
        for question, answer in ("First", ["Yes", one]), ("Second", ["No", two, " or", one]):
            run.write(user(question))
            if is_inner:
                display_stream(answer, view=run)
            else:
                for chunk in answer:
                    run.write(chunk)
    words = r"First|Second|One|Two|\[\d\]"
    shown = re.findall(words, lxml.html.fromstring(run.result.html).xpath("string(.)"))
    assert shown == ["First", "[1]", "One", "Second", "[1]", "[2]", "Two", "One"]
    plain = run.result._repr_mimebundle_()["text/plain"]
    assert re.findall(words, plain) == ["First", "[1]", "One", "Second", "[1]", "Two", "[2]", "One"]
    assert [each.title for each in run.result.citations] == ["One", "Two"]


def test_a_teams_sources_stand_as_they_do_when_it_streams_alone():
    with StreamDisplay(view="none") as run:
        display_stream(replay("team", speed=1000), view=run)
    words = r"\[\d\]|Island forecast|Ferry timetable|back at the pier"
    shown = re.findall(words, lxml.html.fromstring(run.result.html).xpath("string(.)"))
    assert shown == ["[1]", "[2]", "back at the pier", "Ferry timetable", "Island forecast"]


def test_the_messages_of_ollamas_chunks_are_one_turn():
    message = pytest.importorskip("ollama").Message
    calls = [{"function": {"name": "f", "arguments": {"n": n}}} for n in (1, 2)]
    pieces = [
        *(assistant("", thinking=text) for text in ("", "H", "m.")),
        *map(assistant, ["It is **co", "ld**."]),
        *(assistant("", tool_calls=[call]) for call in calls),
        assistant(""),
    ]
    result = display_stream((message(**each) for each in pieces), view="none")
    whole = assistant("It is **cold**.", thinking="Hm.", tool_calls=calls)

    assert result.messages == [whole]
    assert (result.text, result.html) == ("It is **cold**.", render(whole).html)


def test_a_delta_with_a_role_is_no_message():
    delta = pytest.importorskip("openai.types.chat.chat_completion_chunk").ChoiceDelta
    with pytest.raises(TypeError, match="ChoiceDelta"):
        display_stream([delta(**assistant("He")), delta(**assistant("llo"))], view="none")


@pytest.mark.parametrize("history", [langchain_objects, langchain_dicts, langchain_serialised])
def test_langchain_takes_its_messages_back(history):
    kinds = pytest.importorskip("langchain_core.messages")
    result = render(history())
    answers = [each for each in langchain_objects() if each.type == "ai"]

    assert kinds.convert_to_messages(json.loads(json.dumps(result.messages))) == answers
    assert render(result.messages).messages == result.messages


def test_a_logged_sum_of_langchains_chunks_is_a_turn():
    chunk = pytest.importorskip("langchain_core.messages").AIMessageChunk
    logged = pytest.importorskip("langchain_core.load").dumpd(chunk("Fo") + chunk("ur."))

    assert render([user("2+2?"), logged]).text == "Four."


@pytest.mark.parametrize(
    ("message", "named"),
    [
        ({"type": "ai", "content": ""}, "An empty message"),
        ({"type": "ai", "content": [{"type": "tool_use", "id": "a", "name": "f"}]}, "tool_use"),
        ({"type": "ai", "content": "", "additional_kwargs": {"function_call": CALL}}, "_call"),
        ({"role": "critic", "content": "No.", "tool_calls": [{"function": CALL}]}, "function"),
        (assistant("Logged.", model="m", created_at="now", done=True), "Logged."),
    ],
)
def test_no_turn_or_call_goes_unmentioned(message, named):
    assert named in page_text(render([user("Hi"), message]))


def test_two_calls_with_one_id_stay_two():
    calls = [{"id": "a", "function": {"name": name, "arguments": "{}"}} for name in "fg"]
    results = [{"role": "tool", "tool_call_id": "a", "content": text} for text in ("one", "two")]
    result = render([assistant(None, tool_calls=calls), *results])

    assert [(call.name, call.result) for call in result.tool_calls] == [("f", "one"), ("g", "two")]


def test_a_history_that_has_been_in_a_data_frame():
    pandas, numpy = pytest.importorskip("pandas"), pytest.importorskip("numpy")
    history = chat()
    history[2]["tool_calls"] = numpy.array(history[2]["tool_calls"])  # as Parquet gives lists

    assert render(pandas.DataFrame(history).to_dict("records")).html == render(chat()).html


def test_a_role_is_filtered_as_it_was_written():
    result = render({"role": "ACME", "content": "Hi"}, filters=[redact("ACME")])

    assert "acme" not in page_text(result).lower()


def test_earlier_turns_are_not_cached_as_the_answer(tmp_path):
    def is_cached(answer):
        source = partial(list, [*chat(), user("And now?"), *answer])
        return display_stream(source, cache=Cache(tmp_path), view="none").cached

    assert [is_cached([]), is_cached([])] == [False, False]
    assert [is_cached(["Warm."]), is_cached(["Warm."])] == [False, True]
