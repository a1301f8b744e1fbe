"""`compare` with functions, pairs as keys, a limit and a cache."""

import asyncio
import pickle
import signal
import threading

import lxml.html
import pytest

from ipystream import Finish, Usage, compare, redact
from tests.support.visible import text_of

KEYS = [(prompt, model) for prompt in ("<b>Why?</b>", "../../How?") for model in ("small", "large")]


def answer(key):
    if key == KEYS[-1]:
        raise OSError("down 1234")
    return [f"**{key[1]}** says 1234", Usage(output_tokens=3), Finish()]


def asking(ask=answer):
    return {key: lambda key=key: ask(key) for key in KEYS}


def test_only_so_many_run_at_a_time():
    meeting, running, most = threading.Barrier(2, timeout=30), set(), []

    def ask(key):
        running.add(key)
        meeting.wait()
        most.append(len(running))
        yield "x"
        running.discard(key)

    results = compare(asking(ask), concurrency=2, view="none")
    assert (list(results), max(most)) == (KEYS, 2)
    assert {result.status for result in results.values()} == {"complete"}


def test_pairs_give_a_grid_whose_cells_open_to_the_whole_answer():
    results = compare(asking(), view="none", filters=[redact("1234", mask="#")])
    html = pickle.loads(pickle.dumps(results))._repr_mimebundle_()["text/html"]
    page = lxml.html.fromstring(f"<div>{html}</div>")
    assert [cell.text for cell in page.xpath("//th")] == ["small", "large", KEYS[0][0], KEYS[2][0]]
    assert [cell.text_content() for cell in page.xpath("//td/details/summary")] == [
        *(f"Done {model} says #" for _, model in KEYS[:3]),
        "Failed OSError: down #",
    ]
    assert len(page.xpath("//td/details//strong")) == 3
    assert "4 of 4 ended · 1 failed" in text_of(html)


def test_to_pandas_has_a_row_for_each_source():
    pytest.importorskip("pandas")
    frame = compare(asking(), view="none", filters=[redact(" 1234", mask="")]).to_pandas()
    assert list(zip(frame["prompt"], frame["model"], strict=True)) == KEYS
    assert (frame["text"][0], frame["output_tokens"][0]) == ("**small** says", 3)
    assert (frame["status"][3], frame["error"][3]) == ("failed", "OSError: down")
    assert list(compare({"a": "x"}, view="none").to_pandas()["name"]) == ["a"]


def test_a_second_run_does_only_what_failed_and_no_key_leaves_the_folder(tmp_path):
    folder, called = tmp_path / "a" / "b" / "runs", []
    compare(asking(), cache=folder, view="none")
    results = compare(asking(lambda key: called.append(key) or "Up"), cache=folder, view="none")
    assert (called, results[KEYS[0]].text) == (KEYS[-1:], "**small** says 1234")
    assert [file.parent for file in tmp_path.rglob("*.jsonl")] == [folder] * 4


def test_functions_that_turn_out_to_be_async_run_on_the_callers_loop():
    async def loop_id():
        yield str(id(asyncio.get_running_loop()))

    async def cell():
        results = await compare(asking(lambda _: loop_id()), concurrency=3, view="none")
        assert {result.text for result in results.values()} == {str(id(asyncio.get_running_loop()))}

    asyncio.run(cell())
    assert len({r.text for r in compare(asking(lambda _: loop_id()), view="none").values()}) == 1


@pytest.mark.skipif(
    threading.current_thread() is not threading.main_thread(), reason="signals need the main thread"
)
def test_an_interrupt_starts_nothing_more_and_keeps_what_has_finished(tmp_path, capsys):
    called, released = [], threading.Event()

    def ask(key):
        called.append(key)
        if len(called) == 2:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            released.wait(30)
        return "Finished"

    with pytest.raises(KeyboardInterrupt) as interrupt:
        compare(asking(ask), concurrency=1, cache=tmp_path)
    released.set()
    assert interrupt.value.results[KEYS[0]].text == "Finished"
    shown = capsys.readouterr()
    assert (called, len(list(tmp_path.iterdir()))) == (KEYS[:2], 1)
    assert (shown.out.count("Finished"), shown.err.count("Interrupted")) == (1, 3)


def test_bad_arguments_are_refused_before_any_call(tmp_path):
    with pytest.raises(ValueError, match="concurrency must be a positive integer"):
        compare({"a": pytest.fail}, concurrency=0)
    with pytest.raises(TypeError, match="needs a function"):
        compare({"a": pytest.fail, "b": ["x"]}, cache=tmp_path)
    with pytest.raises(TypeError, match="a key must be"):
        compare({object(): pytest.fail}, cache=tmp_path)


def test_many_sources_that_end_at_once_do_not_pile_up_on_the_stack():
    async def refusing(missing_argument):
        yield "never"

    results = compare(dict.fromkeys(range(400), refusing), concurrency=1, view="none")
    assert {result.status for result in results.values()} == {"failed"}


def test_a_run_that_cannot_be_saved_says_so(tmp_path):
    results = compare({"a": lambda: (tmp_path / "runs").rmdir() or "x"}, cache=tmp_path / "runs")
    assert "Not saved to the cache" in results._repr_mimebundle_()["text/html"]
