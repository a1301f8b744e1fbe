"""Each framework's shapes, with none installed. `make test-frameworks` runs the real ones."""

import asyncio
import math
import re
from types import SimpleNamespace

import pytest

from ipystream import display_stream, last_result, record, redact, replay
from ipystream.adapters import all_adapters
from tests.support import other_wires, wire
from tests.support.page_text import page_text

ANSWER, THOUGHT = "".join(wire.ANSWER), "".join(wire.THOUGHTS)
CALL = {"id": "c", "name": "tide", "args": {"port": "Oslo"}}
ARGUMENTS = '{"port": "Oslo"}'


def made(path, *bases, **fields):
    """Return an object whose class has this dotted path, and inherits from those of `bases`."""
    kind = SimpleNamespace
    for each in (*bases, path):
        module, _, name = each.rpartition(".")
        kind = type(name, (kind,), {"__module__": module})
    return kind(**fields)


def shown(source):
    for chunk in source if isinstance(source, list) else ():
        assert sum(adapter.matches(chunk) for adapter in all_adapters()) <= 1
    return display_stream(source, view="none")


async def each_of(chunks):
    for chunk in chunks:
        yield chunk


def assert_looped(result):
    assert (result.text, result.status) == ("Looking.\n\nAt six.", "complete")
    assert [(c.name, c.arguments, c.result) for c in result.tool_calls] == [
        ("tide", CALL["args"], "06:00")
    ]


def message(kind, content, id_=None, **fields):
    return {"type": kind, "content": content, "response_metadata": {}, "id": id_, **fields}


def piece(content, id_, **fields):
    return message("AIMessageChunk", content, id_, **{"chunk_position": None, **fields})


QUESTION = message("human", "When?", "q")
TURNS = [
    ("model", message("ai", "Looking.", "1", tool_calls=[CALL])),
    ("tools", message("tool", "06:00", "2", tool_call_id="c")),
    ("model", message("ai", "At six.", "3")),
]


def graph_run():
    """Yield `(mode, data)` as a graph does."""
    state = [message("human", "Hi", "old question"), message("ai", "Hello", "old"), QUESTION]
    yield "values", {"messages": [*state]}
    for node, whole in TURNS:
        metadata, calls = {"langgraph_node": node}, whole.get("tool_calls", ())
        calls = [{**call, "args": ARGUMENTS, "index": 0} for call in calls]
        pieces = [piece(letter, whole["id"]) for letter in whole["content"]]
        pieces.append(piece("", whole["id"], tool_call_chunks=calls, chunk_position="last"))
        yield from (
            ("messages", (each, metadata)) for each in (pieces if node == "model" else [whole])
        )
        yield "updates", {node: {"messages": [whole]}}
        state.append(whole)
        yield "values", {"messages": [*state]}
        task = {"id": "t", "name": node, "result": {"messages": [whole]}, "interrupts": []}
        yield "tasks", task
        yield "debug", {"step": 1, "type": "task_result", "payload": task}
        yield "checkpoints", {"config": {}, "values": {"messages": [*state]}, "next": []}


@pytest.mark.parametrize("mode", ["messages", "updates", "values", "tasks", "debug", "checkpoints"])
@pytest.mark.parametrize("wrap", [lambda data: data, lambda data: (("inner:1",), data)])
def test_langgraph_in_one_mode(mode, wrap):
    assert_looped(shown([wrap(data) for name, data in graph_run() if name == mode]))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda mode, data: (mode, data),
        lambda mode, data: ((), mode, data),
        lambda mode, data: {"type": mode, "ns": (), "data": data},
        lambda mode, data: {
            "type": "event",
            "method": mode,
            "params": {"namespace": [], "data": data},
        },
    ],
)
def test_langgraph_in_every_mode_at_once(wrap):
    assert_looped(shown([wrap(*part) for part in graph_run()]))


def test_langgraph_tasks_that_alternate_stay_apart_under_one_name():
    pieces = [
        piece("a", "1"),
        piece("x", "2"),
        piece("b", "1", chunk_position="last"),
        piece("y", "2"),
    ]

    result = shown([(each, {"langgraph_node": "poet"}) for each in pieces])

    assert result.speakers == {"poet": "ab", "poet (2)": "xy"}


def test_langgraph_state_progress_and_pauses_are_shown_in_order():
    pause = {"__interrupt__": (SimpleNamespace(value="Go on?", id="i"),)}
    updates = [
        {"a": {"messages": [("ai", "First")]}},
        {"a": {"score": 41}},
        {"b": {"messages": TURNS[2][1]}},
    ]
    chunks = [
        *updates,
        {"a": {"messages": [("ai", "Last")]}},
        ("custom", "Halfway"),
        pause,
        ((), pause),
    ]

    result = shown(chunks)

    assert result.text == "First\n\nAt six.\n\nLast"
    assert "41" in page_text(result)
    assert [page_text(result).count(each) for each in ("Halfway", "human: Go on?")] == [1, 1]


@pytest.mark.parametrize("prefix", ["", "async "])
def test_a_graphs_own_generator_tells_the_mode_of_its_plain_dicts(prefix):
    module = {"__name__": "langgraph.pregel.main"}
    exec(f"{prefix}def stream(self, stream_mode=None): yield {{'route': {{'to': 41}}}}", module)

    display_stream(module["stream"](SimpleNamespace(stream_mode="updates")), view="none")

    assert "41" in page_text(last_result())


def test_a_strangers_dict_after_a_graph_is_refused():
    with pytest.raises(TypeError, match="adapter="):
        shown([{"model": {"messages": [TURNS[2][1]]}}, {"type": "note", "words": "wet"}])


def test_langchain_events():
    def event(kind, run, **data):
        return {
            "event": f"on_{kind}",
            "run_id": run,
            "name": "chat",
            "parent_ids": ["root"],
            "data": data,
        }

    (_, asks), (_, returns), (_, answers) = TURNS
    chunks = [
        event("chat_model_end", "1", output=asks),
        event("tool_start", "2", input=CALL["args"]),
        event("tool_end", "2", output=returns),
        *(event("chat_model_stream", "3", chunk=piece(text, "3")) for text in ("At ", "six.")),
        event("chat_model_end", "3", output=answers),
        {**event("chain_stream", "root", chunk="At six."), "parent_ids": []},
    ]

    assert_looped(shown(chunks))


def test_langchain_events_of_version_3():
    def block(step, index, **content):
        return {
            "event": f"content-block-{step}",
            "index": index,
            "delta" if step == "delta" else "content": content,
        }

    result = shown(
        [
            {"event": "message-start"},
            block("delta", 0, type="text-delta", text="Looking."),
            block("finish", 0, type="text", text="Looking."),
            block("start", 1, type="tool_call_chunk", id="c", name="tide"),
            block("delta", 1, type="tool-call-delta", args=ARGUMENTS),
            block("finish", 1, type="tool_call", **CALL),
            {"event": "message-finish"},
        ]
    )

    assert (result.text, result.finish_reason) == ("Looking.", "tool_calls")
    assert [call.arguments for call in result.tool_calls] == [CALL["args"]]


def test_openai_agents():
    def item(kind, **fields):
        item = {"type": kind, "agent": {"name": "scout"}, **fields}
        return {"type": "run_item_stream_event", "item": item}

    def turn(name, ending):
        yield {"type": "agent_updated_stream_event", "new_agent": {"name": name}}
        yield from ({"type": "raw_response_event", "data": e} for e in wire.responses(ending))

    events = [
        *turn("scout", "tools"),
        item("message_output_item"),
        item(
            "tool_call_output_item",
            raw_item={"call_id": "call_a"},
            output="An error occurred while running the tool.",
        ),
        item("handoff_output_item", raw_item={"call_id": "call_b"}, target_agent={"name": "guide"}),
        *turn("guide", "stop"),
    ]
    waiting = [{"type": "tool_approval_item", "tool_name": "pay"}]
    run = made(
        "agents.RunResultStreaming", stream_events=lambda: each_of(events), interruptions=waiting
    )

    result = asyncio.run(awaited(run))

    assert result.speakers == {"scout": ANSWER, "guide": ANSWER}
    assert [call.is_error for call in result.tool_calls] == [True, False]
    assert "Handed off to guide" in page_text(result)
    assert "Waiting for approval to call pay" in page_text(result)


async def awaited(source):
    return await display_stream(source, view="none")


def pydantic(**fields):
    return made("pydantic_ai.messages.Any", **fields)


def test_pydantic_ai_events():
    def text(words):
        yield pydantic(
            event_kind="part_start", index=0, part={"part_kind": "text", "content": words[:2]}
        )
        yield pydantic(
            event_kind="part_delta",
            index=0,
            delta={"part_delta_kind": "text", "content_delta": words[2:]},
        )
        yield pydantic(event_kind="part_end", index=0, part={"part_kind": "text", "content": words})

    call = {
        "part_kind": "tool-call",
        "tool_name": "tide",
        "tool_call_id": "c",
        "args": CALL["args"],
    }
    chunks = [
        *text("Looking."),
        *(
            pydantic(event_kind=f"part_{step}", index=1, part=call, previous_part_kind="text")
            for step in ("start", "end")
        ),
        pydantic(event_kind="function_tool_call", part=call),
        pydantic(
            event_kind="function_tool_result",
            part={**call, "part_kind": "tool-return", "content": "06:00"},
        ),
        *text("At six."),
        pydantic(event_kind="agent_run_result", result={}),
    ]

    assert_looped(shown(chunks))


@pytest.mark.parametrize(
    ("last", "status"), [("complete", "complete"), ("incomplete", "truncated")]
)
def test_pydantic_ai_run_is_snapshots(last, status):
    steps = [("At", "incomplete"), ("At six.", last), ("At six.", last)]
    snapshots = [
        pydantic(
            kind="response",
            timestamp=1,
            state=state,
            parts=[{"part_kind": "text", "content": text}],
        )
        for text, state in steps
    ]
    run = made(
        "pydantic_ai.StreamedRunResult",
        new_messages=list,
        stream_response=lambda **_: each_of(snapshots),
    )

    result = asyncio.run(awaited(run))

    assert (result.text, result.status) == ("At six.", status)


@pytest.mark.parametrize("size", [1, 3, 99])
def test_smolagents_final_answer_streams_as_text(size):
    def delta(content=None, id_=None, **function):
        calls = [{"index": 0, "id": id_, "function": function}] * bool(function)
        return made("smolagents.ChatMessageStreamDelta", content=content, tool_calls=calls)

    final = r'{"answer": "At \ud83d\udd55\n\"six\"."}'
    steps = [
        delta("Looking.", "c", name="tide", arguments=ARGUMENTS),
        made("smolagents.ToolCall", id="c", name="tide", arguments=CALL["args"]),
        made("smolagents.ToolOutput", id="c", output="06:00"),
        made("smolagents.ActionStep", model_output="Looking."),
        delta(id_="d", name="final_answer"),
        *(delta(arguments=final[at : at + size]) for at in range(0, len(final), size)),
    ]
    end = [
        made("smolagents.ActionStep"),
        made("smolagents.FinalAnswerStep", output='At 🕕\n"six".'),
    ]

    for result in (shown(steps), shown(steps + end)):
        assert result.text == 'Looking.\n\nAt 🕕\n"six".'
        assert [call.result for call in result.tool_calls] == ["06:00"]


def test_smolagents_code_that_fails():
    call = made("smolagents.ToolCall", id="c", name="python_interpreter", arguments="1/0")

    (call,) = shown([call, made("smolagents.ActionStep", error=ValueError("by zero"))]).tool_calls

    assert (call.arguments, call.result, call.is_error) == ({"code": "1/0"}, "by zero", True)


@pytest.mark.parametrize(("reason", "listed"), [("tool_calls", [CALL["args"]]), ("length", [])])
def test_llama_index_deltas_are_read_and_its_snapshots_are_not(reason, listed):
    def response(delta, content, *blocks, **fields):
        fields["message"] = {"role": "assistant", "content": content, "blocks": blocks}
        return made("llama_index.core.ChatResponse", delta=delta, **fields)

    call = {"tool_call_id": "c", "tool_name": "tide"}
    result = shown(
        [
            response("", "", additional_kwargs={"thinking_delta": "Hm"}),
            response("At ", "At ", {**call, "tool_kwargs": {"port": "O"}}),
            response(
                "six.",
                "At six.",
                {**call, "tool_kwargs": CALL["args"]},
                raw={"done_reason": reason},
            ),
        ]
    )

    assert (result.reasoning, result.text, result.finish_reason) == ("Hm", "At six.", reason)
    assert [call.arguments for call in result.tool_calls] == listed


def test_llama_index_query_has_its_sources():
    nodes = [{"node": {"text": "Tides", "metadata": {"file_name": "a.txt"}}}]
    result = shown(
        made("llama_index.StreamingResponse", response_gen=iter("ab"), source_nodes=nodes)
    )

    assert (result.text, result.citations[0].title) == ("ab", "a.txt")


def test_llama_index_agent():
    def event(name, **fields):
        return made(f"llama_index.core.agent.{name}", "workflows.Event", **fields)

    call = {"tool_id": "c", "tool_name": "tide", "tool_kwargs": CALL["args"]}
    result = shown(
        [
            event("AgentStream", current_agent_name="scout", delta="Looking."),
            event("AgentOutput", response={"content": "Looking."}, tool_calls=[call]),
            event("ToolCall", **call),
            event("ToolCallResult", **call, tool_output={"raw_output": "06:00"}),
            event("AgentInput", current_agent_name="guide"),
            event("AgentOutput", response={"content": "At six."}, tool_calls=[call]),
            event("InputRequiredEvent", prefix="Book it?"),
            event("StopEvent", result="At six."),
        ]
    )

    assert_looped(result)
    assert "Handed off to guide" in page_text(result)
    assert "Waiting for a human: Book it?" in page_text(result)


@pytest.mark.parametrize("listeners", [(), ("answer",), ("reasoning", "answer")])
def test_dspy_shows_each_field_once(listeners):
    fields = {"reasoning": "Hm", "answer": "At six."}
    pieces = [
        made("dspy.StreamResponse", predict_name="predict", signature_field_name=name, chunk=letter)
        for name in listeners
        for letter in fields[name]
    ]

    result = shown([*pieces, made("dspy.Prediction", items=fields.items)])

    assert (result.reasoning, result.text, result.status) == ("Hm", "At six.", "complete")


def test_strands():
    def turn(ending):
        for event in other_wires.bedrock(ending):
            yield {"event": event}
            if delta := event.get("contentBlockDelta", {}).get("delta"):
                yield {"data": delta.get("text"), "delta": delta}
        yield {"message": {"role": "assistant", "content": [{"text": ANSWER}]}}

    failed = {"toolResult": {"toolUseId": "call_a", "status": "error", "content": [{"text": "Oh"}]}}
    events = [{"init_event_loop": True}, {"start": True}, *turn("tools")]
    events += [{"message": {"role": "user", "content": [failed]}}, *turn("stop")]
    events.append({"result": made("strands.AgentResult", interrupts=[{"reason": "Book it?"}])})
    team = [{"type": "multiagent_node_stream", "node_id": "scout", "event": e} for e in events]

    for result in (shown(events), shown(team)):
        assert result.text == f"{ANSWER}\n\n{ANSWER}"
        assert [(c.result, c.is_error) for c in result.tool_calls] == [("Oh", True), (None, False)]
        assert "Waiting for a human: Book it?" in page_text(result)


def test_google_adk():
    def event(author, *parts, **fields):
        head = {"author": author, "invocation_id": "i", "model_version": "m"}
        return {**head, "content": {"parts": list(parts)}, **fields}

    call, response = {"function_call": CALL}, {"id": "c", "response": {"result": "06:00"}}
    result = shown(
        [
            event("user", {"text": "When?"}),
            event("scout", {"text": "Looking."}, call, partial=True),
            event("scout", {"text": "Looking."}, call),
            event("scout", {"function_response": response}, actions={"transfer_to_agent": "guide"}),
            event("guide", {"text": "At six."}),
        ]
    )

    assert_looped(result)
    assert list(result.speakers) == ["scout", "guide"]
    assert "Handed off to guide" in page_text(result)


def ag_ui(kind, **fields):
    return {"type": kind, **fields}


AG_UI_RUN = [
    ag_ui("RUN_STARTED"),
    ag_ui("TEXT_MESSAGE_CHUNK", messageId="q", role="user", delta="When?"),
    ag_ui("TEXT_MESSAGE_CHUNK", messageId="1", delta="Look"),
    ag_ui("TEXT_MESSAGE_CHUNK", delta="ing."),
    ag_ui("STATE_SNAPSHOT", snapshot={}),
    ag_ui("TOOL_CALL_START", toolCallId="c", toolCallName="tide"),
    ag_ui("TOOL_CALL_ARGS", toolCallId="c", delta=ARGUMENTS),
    ag_ui("TOOL_CALL_RESULT", toolCallId="c", content="06:00"),
    ag_ui(
        "MESSAGES_SNAPSHOT",
        messages=[
            {"id": n, "role": "assistant", "content": text}
            for n, text in (("1", "Looking."), ("2", "At six."))
        ],
    ),
    ag_ui("RUN_FINISHED", outcome={"interrupts": [{"message": "Book it?"}]}),
]


def test_ag_ui():
    assert_looped(shown(AG_UI_RUN))
    assert "Waiting for a human: Book it?" in page_text(shown(AG_UI_RUN))
    assert shown(AG_UI_RUN[:-1]).status == "truncated"


def test_ag_ui_subagents_and_messages_at_once_stay_apart():
    def say(id_, words, **fields):
        return ag_ui("TEXT_MESSAGE_CONTENT", messageId=id_, delta=words, **fields)

    chunks = [
        *(ag_ui("RUN_STARTED"), say("1", "Before")),
        ag_ui("SUBAGENT_STARTED", subagentRunId="s", name="guide"),
        *(say("2", "Inside", subagentRunId="s"), ag_ui("SUBAGENT_FINISHED", subagentRunId="s")),
        *(ag_ui("TEXT_MESSAGE_START", messageId=id_) for id_ in "34"),
        *(say("3", "a"), say("4", "x"), say("3", "b"), say("4", "y"), ag_ui("RUN_FINISHED")),
    ]

    result = shown(chunks)

    assert (result.text.split(), result.status) == (["Before", "Inside", "ab", "xy"], "complete")


@pytest.mark.parametrize("call_type", ["completion", "acompletion"])
def test_litellm_is_read_in_the_way_that_it_was_called(call_type):
    closed, chunks = [], wire.chat("tools")
    source = made("litellm.CustomStreamWrapper", logging_obj={"call_type": call_type})
    source.close = lambda: closed.append(True)
    type(source).__iter__ = lambda _: chunks if call_type == "completion" else 1 / 0
    type(source).__aiter__ = lambda _: each_of(chunks) if call_type == "acompletion" else 1 / 0

    wire.assert_told(asyncio.run(awaited(each_of([source]))))
    assert closed == [True]


def test_huggingface_hubs_attributes_are_read_before_its_keys():
    class Delta(dict):
        __dataclass_fields__ = ()

    delta = Delta()
    delta.reasoning_content = "Hm"

    assert shown([{"choices": [{"delta": delta}]}]).reasoning == "Hm"


def test_bedrocks_response_holds_its_stream():
    response = {"ResponseMetadata": {}, "stream": other_wires.bedrock("tools")}

    wire.assert_told(shown(iter([response])))


def in_task(text, id_, step=1, **fields):
    metadata = {"langgraph_checkpoint_ns": f"writer:{step}", "langgraph_step": step}
    return piece(text, id_, **fields), metadata


@pytest.mark.parametrize("filters", [[], [redact("six")]])
def test_an_attempt_that_its_task_gave_up_on_is_shown_but_is_no_answer(filters, tmp_path):
    call = {"index": 0, "id": "c", "name": "tide", "args": ARGUMENTS}
    chunks = [
        in_task("Half an", "1", tool_call_chunks=[call]),
        in_task("Whole.", "2", chunk_position="last"),
        in_task("Next.", "3", step=2, chunk_position="last"),
    ]
    path = tmp_path / "run.jsonl"

    for result in (shown(record(chunks, path, filters=filters)), shown(replay(path, math.inf))):
        assert (result.speakers, result.status) == ({"writer": "Whole.\n\nNext."}, "complete")
        assert result.tool_calls == []
        assert re.search(r"Half an.*This attempt failed.*Whole", page_text(result), re.DOTALL)


def test_a_slow_message_beside_a_fast_one_is_no_failed_attempt():
    last = {"chunk_position": "last"}
    result = shown([in_task("Sl", "1"), in_task("Fast.", "2", **last), in_task("ow.", "1", **last)])

    assert result.speakers == {"writer": "Slow.", "writer (2)": "Fast."}


def test_an_update_that_repeats_the_conversation_shows_only_what_is_new():
    old = [message("human", "Hi", "a"), message("ai", "Earlier.", "b")]
    update = {"inner": {"messages": [*old, QUESTION, *(turn for _, turn in TURNS)]}}
    asking = {"ask": {"messages": [message("ai", "Where?", "c"), QUESTION]}}

    assert_looped(shown([update]))
    assert shown([asking]).text == "Where?"


def test_a_failed_attempt_is_drawn_as_text_that_was_cut():
    result = shown([in_task("Bring **dark gl", "1"), in_task("Whole.", "2", chunk_position="last")])

    assert "<strong>dark gl</strong>" in result.html


@pytest.mark.parametrize(("value", "text"), [("Done.", "Done."), (7, "7"), ({"a": 1}, '{"a": 1}')])
def test_a_runs_output_of_any_type_is_its_answer(value, text):
    update = {"n": {"messages": [message("ai", "Looked.", "1")], "structured_response": value}}

    assert shown([{"type": "RUN_STARTED"}, {"type": "RUN_FINISHED", "result": value}]).text == text
    assert shown([update]).text == f"Looked.\n\n{text}"
