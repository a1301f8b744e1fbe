"""Runs that have a history, a retry, a limit or a structured output."""

import pytest

from tests.frameworks.story import ANSWER, ASK, QUESTION, forecast, show
from tests.frameworks.test_agents import (
    Place,
    adk_agent,
    adk_run,
    llama_agent,
    openai_agent,
    pydantic_agent,
    strands_agent,
)
from tests.frameworks.test_langgraph import EVERY_MODE, STATE, THREAD, agent, graph, model, saved
from tests.support import wire
from tests.support.page_text import page_text

pytestmark = pytest.mark.filterwarnings("ignore:.*(beta|experimental|has been moved)")

BOTH = ["messages", "updates"]
WAYS = ["messages", "updates", "values", BOTH, EVERY_MODE, "v2", "v3"]
OSLO = {"city": "Oslo"}


def run(runnable, way, given=STATE, **options):
    if way in ("v2", "v3"):
        return show(lambda: runnable.astream_events(given, THREAD, version=way))
    return show(lambda: runnable.stream(given, THREAD, stream_mode=way, **options))


def asking(llm):
    return lambda state: {"messages": [llm.invoke(state["messages"])]}


@pytest.mark.parametrize("subgraphs", [False, True])
@pytest.mark.parametrize("way", WAYS, ids=str)
def test_a_subgraph_leaves_out_the_history(server, way, subgraphs):
    runnable = graph(("inner", graph(("w", asking(model(server))))), **saved())
    runnable.update_state(THREAD, {"messages": [("user", "Hi"), ("assistant", "Saved.")]}, "inner")
    given = {"messages": [("user", "Well?"), ("assistant", "Given."), *ASK]}

    assert run(runnable, way, given, subgraphs=subgraphs).text == ANSWER


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_a_node_that_trims_the_history_says_nothing_new(server, way):
    from langchain_core.messages import RemoveMessage

    def trim(state):
        return {"messages": [RemoveMessage(id="__remove_all__"), *state["messages"][1:]]}

    runnable = graph(("trim", trim), ("w", asking(model(server))), in_turn=True)
    given = {"messages": [("user", "Well?"), ("assistant", "Given."), *ASK]}

    assert run(runnable, way, given).text == ANSWER


@pytest.mark.parametrize("way", ["updates", "values"])
def test_the_input_tells_the_history_from_a_subgraphs_own_dialogue(way):
    dialogue = [("assistant", "Draft."), ("user", "Again."), ("assistant", "Final.")]
    runnable = graph(("inner", graph(("w", lambda _: {"messages": dialogue}))))
    given = {"messages": [*ASK, ("assistant", "Given.")]}

    assert run(runnable, way, given).text == "Draft.\n\nFinal."


@pytest.mark.parametrize("api", ["anthropic", "chat"])
@pytest.mark.parametrize("way", ["messages", BOTH, "v2", "v3"], ids=str)
def test_a_node_that_is_retried(server, way, api):
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.types import RetryPolicy

    policy = RetryPolicy(initial_interval=0.01, jitter=False, retry_on=Exception)
    node = asking(model(server, "error", "error", api=api))
    builder = StateGraph(MessagesState).add_node("w", node, retry_policy=policy)

    result = run(builder.add_edge(START, "w").compile(), way)

    assert (result.speakers, result.status) == ({"w": ANSWER}, "complete")
    assert page_text(result).count("This attempt failed") == 2


@pytest.mark.parametrize("way", [BOTH, "v2", "v3"], ids=str)
def test_a_node_that_fails_for_good_raises(server, way):
    with pytest.raises(Exception, match=wire.FAILURE):
        run(graph(("w", asking(model(server, "error")))), way)


def test_a_chain_that_falls_back(server):
    from langchain_core.runnables import RunnableLambda

    chain = RunnableLambda(model(server, "error").invoke).with_fallbacks([model(server)])
    result = show(lambda: chain.astream_events(QUESTION))

    assert (result.text, result.status) == (ANSWER, "complete")


def test_an_answer_that_pydantic_ai_rejects(server):
    from pydantic_ai import ModelRetry

    checked = pydantic_agent(server)

    @checked.output_validator
    def twice(text):
        if len(server.requests) == 1:
            raise ModelRetry("Again")
        return text

    result = show(lambda: checked.run_stream_events(QUESTION))

    assert (result.text, result.status) == (ANSWER, "complete")
    assert "This answer was rejected" in page_text(result)


def assert_gave(result, value):
    assert (result.json, result.status, result.finish_reason) == (value, "complete", "stop")
    assert result.text.count('"city"') == 1


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_langchains_structured_output(server, way):
    from langchain.agents.structured_output import ToolStrategy

    runnable = agent(server, [("c", "Place", OSLO)], response_format=ToolStrategy(Place))

    assert_gave(run(runnable, way), OSLO)


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_structured_output_that_was_written_as_text_shows_once(server, way, monkeypatch):
    from langchain.agents import create_agent
    from langchain.agents.structured_output import ProviderStrategy

    monkeypatch.setattr(wire, "ANSWER", ['{"city"', ':"Oslo"}'])
    runnable = create_agent(model(server), [], response_format=ProviderStrategy(Place))

    assert_gave(run(runnable, way), OSLO)


def test_pydantic_ais_structured_output(server, monkeypatch):
    from pydantic_ai import NativeOutput

    def giving(arguments, kind):
        return pydantic_agent(server, [("c", "final_result", arguments)], output_type=kind)

    listing = giving({"response": [OSLO]}, list[Place])
    assert_gave(show(lambda: listing.run_stream_events(QUESTION)), [OSLO])
    assert_gave(show(lambda: giving(OSLO, Place).run_stream(QUESTION)), OSLO)
    monkeypatch.setattr(wire, "ANSWER", ['{"city"', ':"Oslo"}'])
    native = pydantic_agent(server, output_type=NativeOutput(Place))
    assert_gave(show(lambda: native.run_stream_events(QUESTION)), OSLO)


def test_the_structured_output_of_strands_and_llama_index(server):
    strands = strands_agent(server, [("c", "Place", OSLO)], structured_output_model=Place)
    llama = llama_agent(server, structured_output_fn=lambda _: OSLO)

    assert_gave(show(lambda: strands.stream_async(QUESTION)), OSLO)
    assert_gave(show(lambda: llama.run(QUESTION)), OSLO)


def assert_at_limit(result):
    assert (result.status, result.finish_reason) == ("truncated", "run_limit")
    assert "reached its limit" in page_text(result)


@pytest.mark.parametrize("way", ["messages", "updates", "values", "v2"])
@pytest.mark.parametrize("kind", ["Model", "Tool"])
def test_langchains_limits(server, kind, way):
    from langchain.agents import middleware

    options = {"run_limit": int(kind == "Model"), "exit_behavior": "end"}
    limit = getattr(middleware, f"{kind}CallLimitMiddleware")(**options)

    assert_at_limit(run(agent(server, wire.CALLS[:1], middleware=[limit]), way))


@pytest.mark.parametrize("way", ["updates", "values", BOTH], ids=str)
def test_a_prebuilt_agent_out_of_steps(server, way):
    from langgraph.prebuilt import create_react_agent

    runnable = create_react_agent(model(server, wire.CALLS), [forecast])

    assert_at_limit(show(lambda: runnable.stream(STATE, {"recursion_limit": 2}, stream_mode=way)))


def test_smolagents_out_of_steps(server):
    from smolagents import OpenAIModel, ToolCallingAgent, tool

    llm = OpenAIModel(server.script(wire.CALLS), api_base=server.url + "/v1", api_key="unused")
    options = {"verbosity_level": -1, "stream_outputs": True, "max_steps": 1}
    result = show(lambda: ToolCallingAgent([tool(forecast)], llm, **options).run("?", stream=True))

    assert_at_limit(result)
    assert result.metrics.output_tokens == wire.WRITTEN


def test_the_limits_of_llama_index_strands_and_openai_agents(server):
    from agents import Runner

    llama = llama_agent(server, wire.CALLS[:1], early_stopping_method="generate")
    strands, scout = strands_agent(server, wire.CALLS), openai_agent(server, wire.CALLS)
    handled = {"max_turns": 1, "error_handlers": {"max_turns": lambda _: "I gave up."}}

    assert_at_limit(show(lambda: llama.run(QUESTION, max_iterations=1)))
    assert_at_limit(show(lambda: strands.stream_async(QUESTION, limits={"turns": 1})))
    assert_at_limit(show(lambda: Runner.run_streamed(scout, QUESTION, **handled)))


def test_adk_in_its_default_mode(server):
    scout = adk_agent(server)
    scout.model.model = "whole"  # the mock's scripts are only streamed

    def one_turn(callback_context, llm_response):
        llm_response.content.parts = [p for p in llm_response.content.parts if p.text]

    scout.after_model_callback = one_turn
    result = show(lambda: adk_run(scout, "NONE"))

    assert (result.speakers, result.status) == ({"scout": ANSWER}, "complete")
