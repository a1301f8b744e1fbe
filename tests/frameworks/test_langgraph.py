import operator
from typing import Annotated, TypedDict

import pytest

from tests.frameworks.story import (
    ANSWER,
    ASK,
    KEY,
    NO_SUCH_CITY,
    QUESTION,
    THOUGHT,
    assert_answered,
    assert_failed,
    assert_looped,
    forecast,
    show,
)
from tests.support import wire
from tests.support.page_text import page_text

pytestmark = pytest.mark.filterwarnings("ignore:.*(beta|experimental|unexpected tool content)")

STATE = {"messages": ASK}
EVERY_MODE = ["messages", "updates", "values", "tasks", "checkpoints", "debug", "tools", "custom"]


def model(server, *turns, api="anthropic"):
    from langchain_anthropic import ChatAnthropic
    from langchain_openai import ChatOpenAI

    options = {"model": server.script(*turns), "api_key": KEY, "streaming": True}
    if api == "anthropic":
        return ChatAnthropic(base_url=server.url, max_tokens=99, **options)
    return ChatOpenAI(base_url=server.url + "/v1", use_responses_api=api == "responses", **options)


def agent(server, calls=wire.CALLS, api="anthropic", **options):
    from langchain.agents import create_agent

    return create_agent(model(server, calls, api=api), [forecast], **options)


def graph(*nodes, state=None, in_turn=False, **options):
    from langgraph.graph import START, MessagesState, StateGraph

    builder, before = StateGraph(state or MessagesState), START
    for name, node in nodes:
        builder.add_node(name, node).add_edge(before, name)
        before = name if in_turn else START
    return builder.compile(**options)


def saved():
    from langgraph.checkpoint.memory import InMemorySaver

    return {"checkpointer": InMemorySaver()}


THREAD = {"configurable": {"thread_id": "1"}}


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("mode", [*EVERY_MODE[:6], EVERY_MODE, ["values", "updates"]], ids=str)
def test_every_mode_shows_the_run_once(server, mode, nested, version):
    runnable = graph(("inner", agent(server)), **saved()) if nested else agent(server, **saved())
    options = {"stream_mode": mode, "subgraphs": nested, "version": version}

    assert_looped(show(lambda: runnable.stream(STATE, THREAD, **options)))


def test_the_tools_mode_alone(server):
    assert_answered(show(lambda: agent(server).stream(STATE, stream_mode="tools")))


@pytest.mark.parametrize("api", ["anthropic", "chat", "responses"])
@pytest.mark.parametrize("way", ["astream", "v2", "v3"])
def test_each_api_under_each_way_to_stream(server, api, way):
    runnable = agent(server, api=api)
    if way == "astream":
        result = show(lambda: runnable.astream(STATE, stream_mode=["messages", "updates"]))
    else:
        result = show(lambda: runnable.astream_events(STATE, version=way))

    assert_looped(result, thoughts=api != "chat")
    assert list(result.speakers) == ["model"]
    assert result.metrics.output_tokens == 2 * wire.WRITTEN


@pytest.mark.parametrize("method", ["stream_events", "astream_events"])
def test_a_models_events_of_version_3(server, method):
    stream = getattr(model(server, wire.CALLS), method)

    wire.assert_told(show(lambda: stream(QUESTION, version="v3")))


def test_a_chain_shows_its_models_text_once(server):
    from langchain_core.output_parsers import StrOutputParser

    result = show(lambda: (model(server) | StrOutputParser()).astream_events(QUESTION))

    assert (result.text, result.reasoning) == (ANSWER, THOUGHT)


def test_parallel_tasks_of_one_node_stay_apart(server):
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.types import Send

    server.delay, llm = 0.03, model(server)
    builder = StateGraph(MessagesState)
    builder.add_node("writer", lambda state: {"messages": [llm.invoke(state["messages"])]})
    builder.add_conditional_edges(START, lambda state: [Send("writer", state)] * 2)

    result = show(lambda: builder.compile().stream(STATE, stream_mode=["messages", "updates"]))

    assert result.speakers == {"writer": ANSWER, "writer (2)": ANSWER}


def test_named_agents_are_speakers(server):
    team = graph(("a", agent(server, name="scout")), ("b", agent(server)), in_turn=True)

    result = show(lambda: team.stream(STATE, stream_mode=["messages", "updates"], subgraphs=True))

    assert list(result.speakers) == ["scout", "b"]


def test_values_leave_out_the_earlier_conversation(server):
    runnable = agent(server, **saved())
    runnable.invoke(STATE, THREAD)

    result = show(lambda: runnable.stream(STATE, THREAD, stream_mode="values"))

    assert (result.text, result.tool_calls) == (ANSWER, [])


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("mode", ["updates", "values", "tasks", EVERY_MODE], ids=str)
def test_a_pause_for_a_human_shows_once(server, mode, version):
    from langgraph.types import interrupt

    runnable = graph(("ask", lambda _: interrupt("May I book it?")), **saved())

    result = show(lambda: runnable.stream(STATE, THREAD, stream_mode=mode, version=version))

    assert page_text(result).count("Waiting for a human: May I book it?") == 1


def test_middleware_that_asks_for_approval(server):
    from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelCallLimitMiddleware

    middleware = [
        ModelCallLimitMiddleware(run_limit=5),
        HumanInTheLoopMiddleware({"forecast": True}),
    ]
    runnable = agent(server, middleware=middleware, **saved())

    result = show(lambda: runnable.stream(STATE, THREAD, stream_mode="updates"))

    assert (result.text, len(result.tool_calls)) == (ANSWER, 2)
    assert "Waiting for a human" in page_text(result)


@pytest.mark.parametrize("way", ["messages", "updates", EVERY_MODE, "events"], ids=str)
def test_a_tool_that_fails(server, way):
    from langgraph.prebuilt import ToolNode

    llm = model(server, [NO_SUCH_CITY])
    ask = ("ask", lambda state: {"messages": [llm.invoke(state["messages"])]})
    runnable = graph(ask, ("run", ToolNode([forecast], handle_tool_errors=True)), in_turn=True)
    if way == "events":
        assert_failed(show(lambda: runnable.astream_events(STATE)))
    else:
        assert_failed(show(lambda: runnable.stream(STATE, stream_mode=way)))


@pytest.mark.parametrize("mode", [None, "values", ["updates"], EVERY_MODE], ids=str)
def test_a_state_with_no_messages_shows_what_changed(server, mode):
    from langgraph.config import get_stream_writer

    class State(TypedDict):
        topic: str
        steps: Annotated[list, operator.add]
        answer: str

    def write(state):
        get_stream_writer()("Halfway")
        return {"answer": llm.invoke(state["topic"]).text, "steps": ["wrote"]}

    llm, runnable = model(server), graph(("write", write), state=State)

    text = page_text(show(lambda: runnable.stream({"topic": "tides"}, stream_mode=mode)))

    assert [word in text for word in ("Checking", "wrote", "tides")] == [True, True, False]
    assert ('"answer"' in text) == ("messages" not in str(mode))
    assert ("Halfway" in text) == ("custom" in str(mode))


@pytest.mark.parametrize("mode", ["updates", "values", EVERY_MODE], ids=str)
def test_a_node_that_writes_its_own_message(server, mode):
    runnable = graph(("greet", lambda _: {"messages": [{"role": "assistant", "content": "Hello"}]}))

    assert show(lambda: runnable.stream(STATE, stream_mode=mode)).text == "Hello"


@pytest.mark.parametrize("subgraphs", [False, True])
@pytest.mark.parametrize("method", ["stream", "astream"])
def test_custom_data_alone(method, subgraphs):
    from langgraph.config import get_stream_writer

    stream = getattr(graph(("count", lambda _: get_stream_writer()({"pages": 41}))), method)

    assert "41" in page_text(show(lambda: stream(STATE, stream_mode="custom", subgraphs=subgraphs)))


def test_structured_output_is_snapshots(server):
    from pydantic import BaseModel

    class Place(BaseModel):
        city: str

    llm = model(server, [("call_a", "Place", {"city": "Oslo"})]).with_structured_output(Place)

    assert show(lambda: llm.stream(QUESTION), snapshots=True).parsed == Place(city="Oslo")
