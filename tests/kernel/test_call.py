import pytest

WIDGET = "application/vnd.jupyter.widget-view+json"


def test_streams_live_and_leaves_static_output(kernel):
    cell = kernel.run("display_stream(slowly('Some **bo', 'ld** words', '.'))")
    frames = [m["content"]["data"]["text/html"] for m in cell.messages if "data" in m["content"]]
    assert "Waiting" in frames[0]
    assert "<strong>bo</strong>" in frames[1]
    assert cell.text == "Some bold words."
    assert [(out["kind"], set(out["data"])) for out in cell.outputs] == [
        ("display_data", {"text/html", "text/plain"})
    ]
    assert cell.outputs[0]["data"]["text/plain"] == "Some **bold** words."
    assert "aria-busy=" not in cell.html


def test_a_result_shows_once_in_its_own_cell_and_again_when_asked(kernel):
    assert kernel.run("result = display_stream(['once'])\nresult").text == "once"
    assert kernel.run("result").text == "once"
    assert kernel.run("display(display_stream(['twice']))").text == "twice twice"
    assert kernel.run("display_stream(['once'], view='none')").text == "once"
    assert kernel.run("render('# once')").text == "once"


@pytest.mark.parametrize("view", ["auto", "widget"])
def test_unattended_it_is_one_finished_output(kernel, view):
    code = f"display_stream(slowly('a\\n\\n', 'b\\n\\n', 'c\\n\\n', 'd'), view={view!r})"
    cell = kernel.run(code, watched=False)
    assert [m["msg_type"] for m in cell.messages if "data" in m["content"]] == ["display_data"]
    assert cell.text == "a b c d"


def test_a_passing_widget_leaves_static_html(kernel):
    cell = kernel.run("display_stream(slowly('one ', 'two'), view='widget')")
    assert any(WIDGET in message["content"].get("data", {}) for message in cell.messages)
    assert [set(output["data"]) for output in cell.outputs] == [{"text/html", "text/plain"}]
    assert cell.text == "one two"


def test_an_awaited_stream_shows_once(kernel):
    cell = kernel.run("await display_stream(aslowly('one ', 'two'))")
    assert (cell.text, len(cell.outputs)) == ("one two", 1)


@pytest.mark.parametrize(
    "source",
    [
        "def source():\n    go.wait(30)\n    yield from slowly(*parts)\n    raise OSError('gone')",
        "async def source():\n    await asyncio.to_thread(go.wait, 30)\n"
        "    async for part in aslowly(*parts): yield part\n    raise OSError('gone')",
    ],
    ids=["thread", "task"],
)
def test_a_stream_that_outlives_its_cell_stays_in_it_with_its_error(kernel, source):
    kernel.run(f"go = threading.Event()\nparts = [f'{{n}}\\n\\n' for n in 'abcde']\n{source}")
    cell = kernel.run("display_stream(source(), background=True)")
    later = kernel.run("go.set()")
    kernel.wait(lambda: "gone" in cell.text + later.text)
    assert (cell.text, later.outputs) == ("a b c d e OSError: gone", [])
    assert len(cell.of_kind("display_data")) == len(cell.outputs) > 1


@pytest.mark.parametrize(
    ("code", "mark"),
    [
        ("display_stream(stalled())", "Interrupted"),
        ("display_stream(stalled(), view='widget')", "Interrupted"),
        ("await display_stream(astalled())", "Cancelled"),
        ("async def loop(): yield stalled()\nawait display_stream(loop())", "Cancelled"),
        ("%%stream\nstalled()", "Interrupted"),
        ("%%stream\nastalled()", "Cancelled"),
        ("%%stream\nawait asyncio.sleep(0)\nstalled()", "Interrupted"),
    ],
)
def test_an_interrupt_keeps_what_arrived_and_fails_the_cell(kernel, code, mark):
    kernel.run("""
        closed = []
        def stalled():
            try:
                yield "Half **bo"
                print("stalled", file=sys.stderr, flush=True)
                time.sleep(100)
            finally:
                closed.append(True)
        async def astalled():
            try:
                yield "Half **bo"
                say = lambda: print("stalled", file=sys.stderr, flush=True)
                asyncio.get_running_loop().call_soon(say)
                await asyncio.sleep(100)
            finally:
                closed.append(True)
    """)
    cell = kernel.start(code)
    kernel.wait(lambda: cell.printed("stderr"))
    kernel.manager.interrupt_kernel()
    kernel.wait(lambda: cell.is_idle)
    assert cell.error["ename"] in ("KeyboardInterrupt", "CancelledError")
    assert cell.text == f"Half bo {mark}"
    assert kernel.value("(last_result().text, last_result().status, closed)") == (
        "Half **bo",
        "interrupted",
        [True],
    )


def test_compare_leaves_one_static_output(kernel):
    cell = kernel.run("compare({'left': slowly('one'), 'right': slowly('two', ' more')})")
    assert [set(output["data"]) for output in cell.outputs] == [{"text/html", "text/plain"}]
    assert cell.text == "left one right two more"


@pytest.mark.parametrize("call", ["display_map(ask", "await display_map(aask"])
def test_last_result_has_the_rows_of_an_interrupted_map(kernel, call):
    cell = kernel.run(f"""
        import asyncio, os, signal, time
        from ipystream import display_map

        def ask(number):
            if number == 2:
                os.kill(os.getpid(), signal.SIGINT)
                time.sleep(1)
            return "Yes"

        async def aask(number):
            if number == 2:
                os.kill(os.getpid(), signal.SIGINT)
                await asyncio.Event().wait()
            return "Yes"

        {call}, range(4), concurrency=1)
    """)
    assert cell.error is not None
    assert kernel.value("[each.text for each in last_result()]") == ["Yes", "Yes", "", ""]


def test_a_thousand_streams_leave_nothing_behind(kernel):
    kernel.run("""
        import gc
        from ipystream.transcript.transcript import Transcript

        for thread in threading.enumerate():  # an earlier test's source may still be asleep
            if thread.name == "ipystream":
                thread.join()

        def census():
            gc.collect()
            return (
                sorted(thread.name for thread in threading.enumerate()),
                len(get_ipython().kernel.comm_manager.comms),
                sum(isinstance(item, Transcript) for item in gc.get_objects()),
                len(asyncio.all_tasks()),
                id(sys.stdout),
            )

        def source(fails):
            yield from ["one ", "two ", "three"]
            if fails:
                raise OSError

        async def asource(fails):
            for chunk in source(fails):
                yield chunk

        async def many(count):
            for number in range(count):
                fails = number % 2
                try:
                    match number % 5:
                        case 0: display_stream(source(fails))
                        case 1: display_stream(source(fails), view="widget")
                        case 2: display_stream(source(fails), background=True).result()
                        case 3: await display_stream(asource(fails))
                        case 4: get_ipython().run_cell_magic("stream", "", f"source({fails})")
                except OSError:
                    pass
            await asyncio.sleep(0.1)
    """)
    cell = kernel.run("await many(10); before = census(); await many(1000); after = census()")
    assert cell.error is None
    assert kernel.value("after") == kernel.value("before")


def test_captured_output_is_the_finished_one(kernel):
    kernel.run("%%capture kept\ndisplay_stream(slowly('a\\n\\n', 'b\\n\\n', 'c'))")
    assert kernel.run("kept.show()").text == "a b c"
