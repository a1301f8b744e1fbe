"""How a conversation's cost grows."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from benchmarks.timing import ratio
from ipystream import Finish, StreamDisplay, Text, display_stream, render

Messages = list[dict[str, Any]]


def exchange(number: int) -> Iterator[dict[str, Any]]:
    call = {"id": f"call_{number}", "function": {"name": "add", "arguments": f'{{"n": {number}}}'}}
    yield {"role": "user", "content": f"What comes after {number}?"}
    yield {"role": "assistant", "content": None, "tool_calls": [call]}
    yield {"role": "tool", "tool_call_id": call["id"], "content": str(number + 1)}
    yield {"role": "assistant", "content": f"It is **{number + 1}**.\n\n- Sure\n- Checked"}


def history(turns: int) -> Messages:
    return [message for number in range(turns // 4) for message in exchange(number)]


def rendered(messages: Messages) -> object:
    return render(messages)._repr_mimebundle_()


def looped(messages: Messages) -> object:
    """Show each answer inside one display, and draw a frame after every tenth turn."""
    with StreamDisplay(view="none") as run:
        for number, message in enumerate(messages):
            if message["role"] == "assistant":
                display_stream([message], view=run)
            else:
                run.write(message)
            if number % 10 == 0:
                run.result._frame()
    return run.result._repr_mimebundle_()


def spoken(messages: Messages) -> object:
    """Give each turn a speaker of its own, and end it with a `Finish` that names nobody."""
    turns = ((Text("It is **so**.", f"agent {n}"), Finish()) for n in range(len(messages)))
    return display_stream(chain.from_iterable(turns), view="none")._repr_mimebundle_()


WAYS = {"`render`": rendered, "A loop with `view=`": looped, "Each with a new speaker": spoken}


def growth(show: Callable[[Messages], object]) -> float:
    """Return the cost of 1,000 turns over that of 100."""
    short = history(100)
    return 10 * ratio(partial(show, history(1_000)), lambda: [show(short) for _ in range(10)])
