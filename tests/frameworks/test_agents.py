"""Pydantic AI, the OpenAI Agents SDK, smolagents, LlamaIndex, DSPy, Strands and Google's ADK."""

import asyncio

import pytest
from pydantic import BaseModel

from ipystream import display_stream, last_result
from tests.frameworks.story import (
    ANSWER,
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


class Place(BaseModel):
    city: str


def pydantic_agent(server, *turns, api="chat", **options):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    kind = OpenAIChatModel if api == "chat" else OpenAIResponsesModel
    provider = OpenAIProvider(base_url=server.url + "/v1", api_key=KEY)
    return Agent(kind(server.script(*turns), provider=provider), **options)


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_pydantic_ai_events(server, api):
    agent = pydantic_agent(server, wire.CALLS, api=api, tools=[forecast])
    result = show(lambda: agent.run_stream_events(QUESTION))

    assert_looped(result)
    assert (result.finish_reason, result.metrics.output_tokens) == ("stop", 2 * wire.WRITTEN)


@pytest.mark.parametrize("method", ["run_stream", "run_stream_sync"])
def test_pydantic_ai_run(server, method):
    run = getattr(pydantic_agent(server), method)
    display_stream(run(QUESTION), view="none")

    assert (last_result().text, last_result().reasoning) == (ANSWER, THOUGHT)
    assert last_result().status == "complete"


def test_pydantic_ai_run_shows_the_tools_that_it_has_called(server):
    turns = wire.CALLS, [("call_c", "final_result", {"city": "Oslo"})]
    agent = pydantic_agent(server, *turns, tools=[forecast], output_type=Place)

    calls = show(lambda: agent.run_stream(QUESTION)).tool_calls

    assert [call.result for call in calls] == ["Mild in São Paulo", "Mild in Oslo", None]
    assert calls[-1].arguments == {"city": "Oslo"}


def test_pydantic_ai_output_tool_is_found_by_a_schema(server):
    agent = pydantic_agent(server, [("c", "final_result", {"city": "Oslo"})], output_type=Place)

    assert show(lambda: agent.run_stream_events(QUESTION), schema=Place).parsed.city == "Oslo"


def test_pydantic_ai_retry_and_approval(server):
    from pydantic_ai import DeferredToolRequests, Tool

    retried = pydantic_agent(server, [("c", "forecast", {"town": 1})], tools=[forecast])
    options = {"tools": [Tool(forecast, requires_approval=True)]}
    paused = pydantic_agent(server, wire.CALLS, output_type=[str, DeferredToolRequests], **options)

    assert_failed(show(lambda: retried.run_stream_events(QUESTION)))
    assert "Waiting for approval" in page_text(show(lambda: paused.run_stream_events(QUESTION)))


def openai_agent(server, *turns, name="scout", api="responses", approval=False, **options):
    import agents
    from openai import AsyncOpenAI

    kind = agents.OpenAIResponsesModel if api == "responses" else agents.OpenAIChatCompletionsModel
    model = kind(server.script(*turns), AsyncOpenAI(base_url=server.url + "/v1", api_key=KEY))
    tools = [agents.function_tool(forecast, needs_approval=approval)]
    return agents.Agent(name=name, model=model, tools=tools, **options)


def run_streamed(agent):
    from agents import Runner

    return Runner.run_streamed(agent, QUESTION)


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_openai_agents(server, api):
    assert_looped(show(lambda: run_streamed(openai_agent(server, wire.CALLS, api=api))))
    assert_looped(show(lambda: run_streamed(openai_agent(server, wire.CALLS)).stream_events()))


def test_openai_agents_hand_off_failure_and_approval(server):
    guide = openai_agent(server, name="guide")
    scout = openai_agent(server, [("c", "transfer_to_guide", {})], handoffs=[guide])
    result = show(lambda: run_streamed(scout))
    paused = show(lambda: run_streamed(openai_agent(server, wire.CALLS[:1], approval=True)))

    assert result.speakers == {"scout": ANSWER, "guide": ANSWER}
    assert "Handed off to guide" in page_text(result)
    assert page_text(paused).count("Waiting for approval to call forecast") == 1
    assert_failed(show(lambda: run_streamed(openai_agent(server, [NO_SUCH_CITY]))))


def test_openai_agents_run_ends_with_its_display(server):
    async def cell():
        server.delay, run = 0.02, run_streamed(openai_agent(server, wire.CALLS))
        with pytest.raises(ValueError, match="max_chars"):
            await display_stream(run, view="none", max_chars=5)
        await asyncio.sleep(1)

    asyncio.run(cell())

    assert len(server.requests) == 1


def smol_run(server, *turns):
    from smolagents import OpenAIModel, ToolCallingAgent, tool

    model = OpenAIModel(server.script(*turns), api_base=server.url + "/v1", api_key=KEY)
    agent = ToolCallingAgent([tool(forecast)], model, verbosity_level=-1, stream_outputs=True)
    return agent.run(QUESTION, stream=True)


@pytest.mark.parametrize("answer", ['In "São Paulo"\nby far', 7])
def test_smolagents(server, answer):
    result = show(lambda: smol_run(server, wire.CALLS, [("c", "final_answer", {"answer": answer})]))

    assert result.text == f"{ANSWER}\n\n{ANSWER}\n\n{answer}"
    assert (result.finish_reason, result.metrics.output_tokens) == ("stop", 2 * wire.WRITTEN)
    assert_answered(result)


def test_smolagents_tool_that_fails(server):
    final = ("c", "final_answer", {"answer": "No"})

    assert_failed(show(lambda: smol_run(server, [NO_SUCH_CITY], [final])))


def llama_model(server, *turns, model=None):
    from llama_index.llms.openai_like import OpenAILike

    options = {"is_chat_model": True, "is_function_calling_model": True, "max_retries": 0}
    model = model or server.script(*turns)
    return OpenAILike(model=model, api_base=server.url + "/v1", api_key=KEY, **options)


def llama_agent(server, *turns, model=None, **options):
    from llama_index.core.agent.workflow import FunctionAgent

    return FunctionAgent(llm=llama_model(server, *turns, model=model), tools=[forecast], **options)


@pytest.mark.parametrize("method", ["stream_chat", "astream_chat", "stream_complete"])
def test_llama_index_model(server, method):
    from llama_index.core.llms import ChatMessage

    stream = getattr(llama_model(server, wire.CALLS), method)
    prompt = [ChatMessage(content=QUESTION)] if "chat" in method else QUESTION

    wire.assert_told(show(lambda: stream(prompt)))


@pytest.mark.parametrize("method", ["query", "aquery", "stream_chat", "astream_chat"])
def test_llama_index_engines_list_their_sources(server, method):
    from llama_index.core import Document, SummaryIndex
    from llama_index.core.chat_engine import ContextChatEngine

    document = Document(text="Oslo is mild.", metadata={"file_name": "norway.txt"})
    index, llm = SummaryIndex.from_documents([document]), llama_model(server)
    engine = index.as_query_engine(llm=llm, streaming=True)
    if "chat" in method:
        engine = ContextChatEngine.from_defaults(index.as_retriever(), llm=llm)

    result = show(lambda: getattr(engine, method)(QUESTION))

    assert (result.text, [each.title for each in result.citations]) == (ANSWER, ["norway.txt"])


def test_llama_index_agent(server):
    def run():  # one call a turn, as it mixes up calls whose fragments alternate
        return llama_agent(server, *([call] for call in wire.CALLS)).run(QUESTION)

    for result in (show(run), show(lambda: run().stream_events())):
        assert (result.text, result.finish_reason) == ("\n\n".join([ANSWER] * 3), "stop")
        assert_answered(result)
    assert_failed(show(lambda: llama_agent(server, [NO_SUCH_CITY]).run(QUESTION)))
    with pytest.raises(Exception, match="no such model"):
        show(lambda: llama_agent(server, model="missing").run(QUESTION))


def test_llama_index_hand_off(server):
    from llama_index.core.agent.workflow import AgentWorkflow

    handoff = ("c", "handoff", {"to_agent": "guide", "reason": "It knows"})
    scout = llama_agent(server, [handoff], name="scout", description="Looks")
    guide = llama_agent(server, name="guide", description="Knows")

    result = show(lambda: AgentWorkflow([scout, guide], root_agent="scout").run(QUESTION))

    assert result.speakers == {"scout": ANSWER, "guide": ANSWER}
    assert "Handed off to guide" in page_text(result)


@pytest.mark.parametrize("fields", [["reasoning", "answer"], ["answer"]])
def test_dspy(server, monkeypatch, fields):
    import dspy

    pieces = ["<plan>", *wire.THOUGHTS, "</plan>", "<answer>", "In", " Oslo", "</answer>"]
    monkeypatch.setattr(wire, "ANSWER", pieces)
    program = dspy.ChainOfThought("question -> answer")
    model = dspy.LM(
        f"openai/{server.script()}", api_base=server.url + "/v1", api_key=KEY, cache=False
    )
    program.set_lm(model)
    listeners = [dspy.streaming.StreamListener(field) for field in fields]

    result = show(lambda: dspy.streamify(program, stream_listeners=listeners)(question=QUESTION))

    assert (result.text.strip(), result.reasoning, result.status) == (
        "In Oslo",
        THOUGHT,
        "complete",
    )


def strands_agent(server, *turns, tools=None, **options):
    import boto3
    from strands import Agent, tool
    from strands.models import BedrockModel

    session = boto3.Session(KEY, KEY, region_name="eu-north-1")
    model = BedrockModel(
        model_id=server.script(*turns), boto_session=session, endpoint_url=server.url
    )
    return Agent(model, tools=tools or [tool(forecast)], callback_handler=None, **options)


def test_strands(server):
    assert_looped(show(lambda: strands_agent(server, wire.CALLS).stream_async(QUESTION)))
    assert_failed(show(lambda: strands_agent(server, [NO_SUCH_CITY]).stream_async(QUESTION)))


def test_strands_swarm(server):
    from strands.multiagent import Swarm

    handoff = ("c", "handoff_to_agent", {"agent_name": "guide", "message": "Yours"})
    swarm = Swarm(
        [strands_agent(server, [handoff], name="scout"), strands_agent(server, name="guide")]
    )

    result = show(lambda: swarm.stream_async(QUESTION))

    assert list(result.speakers) == ["scout", "guide"]
    assert "Handed off to guide" in page_text(result)


def test_strands_agent_as_a_tool_and_an_interrupt(server):
    from strands import tool

    @tool(context=True)
    def book(tool_context) -> str:
        """Book the trip."""
        return tool_context.interrupt("approval", reason="May I book it?")

    guide = strands_agent(server, wire.CALLS, name="guide").as_tool()
    turns = [("c", "guide", {"input": QUESTION})], [("d", "book", {})]

    result = show(lambda: strands_agent(server, *turns, tools=[guide, book]).stream_async(QUESTION))

    assert result.speakers == dict.fromkeys((None, "guide"), f"{ANSWER}\n\n{ANSWER}")
    assert "Waiting for a human: May I book it?" in page_text(result)


def adk_agent(server, *turns, name="scout", tools=(forecast,), **options):
    from google.adk.agents import Agent
    from google.adk.models import Gemini
    from google.genai import Client

    client = Client(vertexai=False, api_key=KEY, http_options={"base_url": server.url})
    model = Gemini(model=server.script(*turns), client=client)
    return Agent(name=name, model=model, tools=list(tools), **options)


def adk_run(agent, mode="SSE"):
    from google.adk.agents.run_config import RunConfig, StreamingMode
    from google.adk.runners import Runner
    from google.adk.sessions import InMemorySessionService
    from google.genai.types import UserContent

    sessions, config = InMemorySessionService(), RunConfig(streaming_mode=StreamingMode[mode])
    runner = Runner(app_name="app", agent=agent, session_service=sessions, auto_create_session=True)
    message = UserContent(QUESTION)
    return runner.run_async(user_id="u", session_id="s", new_message=message, run_config=config)


def test_adk(server):
    result = show(lambda: adk_run(adk_agent(server, wire.CALLS)))

    assert_looped(result)
    assert result.metrics.output_tokens == 2 * wire.WRITTEN


def test_adk_hand_off_and_confirmation(server):
    from google.adk.tools import FunctionTool

    transfer = ("c", "transfer_to_agent", {"agent_name": "guide"})
    scout = adk_agent(server, [transfer], sub_agents=[adk_agent(server, name="guide")])
    careful = adk_agent(
        server, wire.CALLS[:1], tools=[FunctionTool(forecast, require_confirmation=True)]
    )

    result = show(lambda: adk_run(scout))

    assert result.speakers == {"scout": ANSWER, "guide": ANSWER}
    assert "Handed off to guide" in page_text(result)
    assert "Waiting for a human" in page_text(show(lambda: adk_run(careful)))


def test_ag_ui_as_objects_and_as_sse(server):
    from ag_ui.core import RunAgentInput
    from pydantic_ai.ui.ag_ui import AGUIAdapter

    asked = [{"id": "q", "role": "user", "content": QUESTION}]
    empty = {"state": {}, "tools": [], "context": [], "forwarded_props": {}}
    request = RunAgentInput(thread_id="t", run_id="r", messages=asked, **empty)

    def events(encode):
        adapter = AGUIAdapter(pydantic_agent(server, wire.CALLS, tools=[forecast]), request)
        return adapter.encode_stream(adapter.run_stream()) if encode else adapter.run_stream()

    assert_looped(show(lambda: events(encode=False)))
    assert_looped(show(lambda: events(encode=True)))
