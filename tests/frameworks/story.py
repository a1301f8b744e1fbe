"""An agent asks for two forecasts, is given them, and answers. It says the same in both turns."""

import asyncio
import inspect

from ipystream import display_stream
from tests.support import wire

QUESTION = "Where is it warmer?"
ASK = [{"role": "user", "content": QUESTION}]
ANSWER, THOUGHT = "".join(wire.ANSWER), "".join(wire.THOUGHTS)
KEY = "unused"
NO_SUCH_CITY = ("call_x", "forecast", {"city": "Atlantis"})


def forecast(city: str) -> str:
    """Give a city's forecast.

    Args:
        city: The city's name.
    """
    if city == "Atlantis":
        raise ValueError("no station there")
    return f"Mild in {city}"


def show(make, **options):
    """Make a source and display it inside a running loop, as a notebook's cell does."""

    async def cell():
        shown = display_stream(make(), view="none", **options)
        return await shown if inspect.isawaitable(shown) else shown

    return asyncio.run(cell())


def assert_looped(result, *, thoughts=True):
    assert result.status == "complete"
    assert result.text == f"{ANSWER}\n\n{ANSWER}"
    assert result.reasoning == f"{THOUGHT}\n\n{THOUGHT}" * thoughts
    assert_answered(result)


def assert_answered(result):
    calls = sorted(
        (call.arguments["city"], call.result, call.is_error) for call in result.tool_calls
    )
    assert calls == [(city, f"Mild in {city}", False) for city in ("Oslo", "São Paulo")]


def assert_failed(result):
    assert [call.is_error for call in result.tool_calls] == [True]
    assert result.status == "complete"
