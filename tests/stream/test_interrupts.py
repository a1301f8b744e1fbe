"""An interrupt at every function call of a short stream."""

import math
import signal
import sys
import threading
from contextlib import suppress
from itertools import count

import pytest

from ipystream import (
    Renderer,
    Text,
    display_stream,
    last_result,
    record,
    redact,
    replay,
)

pytestmark = pytest.mark.skipif(
    threading.current_thread() is not threading.main_thread(), reason="signals need the main thread"
)

SECRET = "hunter2-Q9Z"


def at_every_call(work):
    """Run `work(arm)` once for each call after `arm()`, with an interrupt there."""
    for moment in count(1):
        calls = count(1)

        def profile(_frame, event, _argument, moment=moment, calls=calls):
            if event in ("call", "c_return") and next(calls) == moment:
                sys.setprofile(None)
                signal.raise_signal(signal.SIGINT)

        try:
            try:
                work(lambda profile=profile: sys.setprofile(profile))
            finally:
                sys.setprofile(None)
        except KeyboardInterrupt:
            assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
            yield
        else:
            assert moment > 20
            return


def armed(arm, first, *rest):
    yield first
    arm()
    yield from rest


def hiding():
    return [redact(literals=SECRET, keys=False)]


def test_a_display_always_ends_and_never_unmasks_or_repeats():
    def work(arm):
        source = armed(arm, "a " + SECRET[:6], SECRET[6:] + " b")
        display_stream(source, view="none", format="text", filters=[*hiding(), str.upper])

    for _ in at_every_call(work):
        assert last_result().status in ("interrupted", "complete")
        assert last_result().text in ("A ‹REDACTED›", "A ‹REDACTED› B")


def test_a_chunk_with_several_events_is_taken_whole_or_not_at_all():
    def work(arm):
        events = {1: "one", 2: [Text("two", "b"), Text("three", "b")]}
        display_stream(armed(arm, 1, 2), view="none", format="text", adapter=events.get)

    seen = {last_result().text for _ in at_every_call(work)}
    assert seen == {"one", "one\n\ntwothree"}


def test_a_renderer_can_go_on_after_an_interrupt():
    renderers = []

    def work(arm):
        renderers.append(Renderer(format="text", filters=[str.upper]))
        renderers[-1].feed("one ")
        arm()
        renderers[-1].feed("two ")
        renderers[-1].html()

    for _ in at_every_call(work):
        renderers[-1].feed("end")
        assert renderers[-1].close().text in ("ONE END", "ONE TWO END")


def test_a_recording_never_holds_the_secret_and_always_opens(tmp_path):
    path = tmp_path / "run.jsonl"

    def work(arm):
        source = armed(arm, SECRET[:6], SECRET[6:])
        list(record(source, path, filters=hiding(), overwrite=True))

    for _ in at_every_call(work):
        assert not {"Q", "Z"} & set(path.read_text("utf-8"))
        assert list(replay(path, math.inf))


def test_a_filter_that_is_broken_into_lets_out_nothing_more():
    class Impatient:
        held = ""

        def feed(self, text):
            self.held += text
            if "!" in text:
                signal.raise_signal(signal.SIGINT)
                signal.raise_signal(signal.SIGINT)  # the second gets through at once
            return ""

        def flush(self):
            return self.held

    with suppress(KeyboardInterrupt):
        display_stream(["secret", "!"], view="none", filters=[Impatient()])
    assert (last_result().status, last_result().text) == ("interrupted", "")
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
