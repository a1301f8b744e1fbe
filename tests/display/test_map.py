"""`display_map`: its inputs, its DataFrame, and how it stops."""

import asyncio
import datetime
import math
import pickle
import signal
import threading

import pytest
from pydantic import BaseModel, Field

from ipystream import Finish, Token, Usage, display_map, last_result, redact
from tests.support import wire
from tests.support.visible import text_of

pd = pytest.importorskip("pandas")


class Label(BaseModel):
    id: int
    good: bool


def label(number):
    if number == 1:
        raise OSError("down")
    return {2: '{"id": "many"}', 3: ['{"id": 3', Finish("length")]}.get(number) or [
        f'{{"id": {number}, ',
        '"good": true}',
        Usage(input_tokens=5, output_tokens=2, cost=0.25),
        Finish(),
    ]


def run(function, items, **options):
    return display_map(function, items, view="none", **options)


def test_no_row_is_dropped_or_shifted_and_no_value_changes():
    big = 2**62 + 1
    items = pd.Series([big, 1, 2, 3, 4], index=pd.Index(list("ebeca"), name="review"))
    table = run(label, items, schema=Label).to_pandas()
    assert table.index.identical(items.index)
    assert list(table) == ["id", "good", "error"]
    assert (str(table["id"].dtype), str(table["good"].dtype)) == ("Int64", "boolean")
    assert list(table["id"].fillna(-1)) == [big, -1, -1, -1, 4]
    assert list(table["error"].fillna("").str[:27]) == [
        *("", "OSError: down", "Does not fit the schema: id", "Cut off by the token limit", "")
    ]


def test_details_and_the_header_count_outcomes_tokens_and_cost():
    results = run(label, range(5), schema=Label)
    table = results.to_pandas(details=True)
    assert list(table["status"]) == ["complete", "failed", "invalid", "truncated", "complete"]
    assert (table["cost"].sum(), table["input_tokens"].sum(), table["cached"].any()) == (0.5, 10, 0)
    page = text_of(results._repr_mimebundle_()["text/html"])
    assert "5 of 5 ended · 1 failed · 1 invalid · 1 cut short · 2 done" in page
    assert "10 tokens in · 4 tokens out · cost 0.5" in page


def test_the_schemas_columns_are_there_even_if_no_row_has_them():
    assert list(run(label, [1], schema=Label).to_pandas()) == ["id", "good", "error"]
    assert list(run(label, [], schema=Label).to_pandas()) == ["id", "good", "error"]


def test_a_field_gives_way_to_a_column_of_the_same_name():
    table = run(lambda _: {"error": "e", "score": 7}, ["a", "b"], score=lambda *_: 1).to_pandas()
    assert table.iloc[0][["answer_error", "answer_score", "score"]].tolist() == ["e", 7, 1]


def test_a_dataframes_rows_keep_their_types_and_a_dict_its_keys():
    frame = pd.DataFrame({"id": [2**60 + 1], "x y": [0.5]}, index=[7])
    table = run(lambda row: f"{row.id} {row['x y']}", frame).to_pandas()
    assert table["text"].to_dict() == {7: f"{2**60 + 1} 0.5"}
    assert run(str.upper, {"k": "a", "l": "b"}).to_pandas()["text"].to_dict() == {
        "k": "A",
        "l": "B",
    }


class Dated(BaseModel):
    day: datetime.date = Field(alias="Day")


@pytest.mark.parametrize("is_async", [False, True, "wrapped"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: '{"Day": "2020-01-02"}',
        lambda: iter(['Here: {"Day": "2020', '-01-02"}']),
        lambda: {"Day": datetime.date(2020, 1, 2)},
        lambda: Dated(Day="2020-01-02"),
    ],
)
def test_the_function_may_return_any_kind_of_answer(make, is_async):
    async def ask(_):
        return make()

    function = {False: lambda _: make(), True: ask, "wrapped": lambda item: ask(item)}[is_async]
    table = run(function, range(3), schema=Dated).to_pandas()
    assert list(table["day"]) == [datetime.date(2020, 1, 2)] * 3


def test_a_providers_chunks_are_not_taken_for_data():
    (result,) = run(lambda _: list(wire.STREAMS["chat"]("tools")), [0])
    wire.assert_told(result)


@pytest.mark.parametrize("is_async", [False, True])
def test_eight_run_at_a_time(is_async):
    running, most, full = set(), [0], threading.Event()

    def enter(number):
        running.add(number)
        most[0] = max(most[0], len(running))
        if len(running) == 8:
            full.set()

    def ask(number):
        enter(number)
        assert full.wait(30)
        running.remove(number)
        return "x"

    async def aask(number):
        enter(number)
        while not full.is_set():
            await asyncio.sleep(0)
        running.remove(number)
        return "x"

    assert [each.text for each in run(aask if is_async else ask, range(30))] == ["x"] * 30
    assert most == [8]


@pytest.mark.parametrize("is_async", [False, True])
def test_if_the_first_ten_calls_raise_it_stops_and_raises(is_async):
    called = []

    def ask(number):
        called.append(number)
        raise PermissionError("wrong key")

    async def aask(number):
        ask(number)

    with pytest.raises(PermissionError, match="wrong key"):
        run(aask if is_async else ask, range(100))
    table = last_result().to_pandas(details=True)
    assert sorted(called) == list(range(10))
    assert list(table["status"]) == ["failed"] * 10 + ["unsent"] * 90
    assert table["error"][99].startswith("Not sent")


def test_one_answer_among_the_first_ten_lets_all_run():
    table = run(lambda n: "x" if n == 9 else 1 / 0, range(40)).to_pandas(details=True)
    assert table["status"].value_counts().to_dict() == {"failed": 39, "complete": 1}


@pytest.mark.skipif(
    threading.current_thread() is not threading.main_thread(), reason="signals need the main thread"
)
def test_an_interrupt_keeps_what_has_finished():
    released = threading.Event()

    def ask(number):
        yield "so far"
        if number == 2:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            released.wait(30)

    with pytest.raises(KeyboardInterrupt):
        run(ask, range(4), concurrency=1)
    released.set()
    table = last_result().to_pandas(details=True)
    assert list(table["status"]) == ["complete", "complete", "interrupted", "unsent"]
    assert list(table["text"].isna()) == list(table["error"].notna()) == [False, False, True, True]


def test_so_does_cancelling_an_await():
    async def cell():
        stalled = asyncio.Event()

        async def ask(number):
            if number == 2:
                stalled.set()
                await asyncio.Event().wait()
            return "x"

        waiter = asyncio.ensure_future(run(ask, range(4), concurrency=1))
        await stalled.wait()
        waiter.cancel()
        await asyncio.wait([waiter])

    asyncio.run(cell())
    statuses = list(last_result().to_pandas(details=True)["status"])
    assert statuses == ["complete", "complete", "interrupted", "unsent"]


def test_a_second_run_asks_only_for_what_is_new_or_invalid(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(label, [0, 2, 4, 5], schema=Label, cache=True)
    results = run(label, [5, 6, 4, 2, 0], schema=Label, cache=True)
    table = results.to_pandas(details=True)
    assert list(table["id"].fillna(-1)) == [5, 6, 4, -1, 0]
    assert list(table["cached"]) == [True, False, True, False, True]
    assert "2 asked, 3 from the cache" in results._repr_mimebundle_()["text/html"]
    assert "cache" not in results._page().frame(finished=True).read_text()


def test_filters_cover_items_and_their_names_also_in_a_pickle(tmp_path):
    items = {"pin1": "pin2", "b": {"pin3": "x" * 117 + "pin4"}}
    results = run(lambda _: "ok", items, filters=[redact(r"pin\d")], score=lambda key, _: int(key))
    results = pickle.loads(pickle.dumps(results))
    results.save(tmp_path / "all.html")
    assert "pin" not in str(results._repr_mimebundle_()) + (tmp_path / "all.html").read_text(
        "utf-8"
    )


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1], label), {}, "a function and then its items"),
        ((label, "text"), {}, "items must be"),
        ((label, 3), {}, "items must be"),
        ((label, iter(int, 1)), {}, "at most 200,000"),
        ((label, [1]), {"retries": -1}, "retries must be"),
        ((label, [1]), {"score": 1}, "score must be"),
    ],
)
def test_bad_arguments_are_named(arguments, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        run(*arguments, **options)


def test_probabilities_are_columns_and_shade_their_cells():
    def ask(chance):
        pieces = {'{"Day": "': 0.1, "2020-01": chance, "-02": 0.5, '"}': 0.1}
        return [Token(text, math.log(each)) for text, each in pieces.items()]

    results = run(ask, [0.2, 0, 1], schema=Dated, tokens=True)
    table = results.to_pandas(probabilities=True)
    assert list(table["day_probability"].fillna(-1)) == pytest.approx([0.1, -1, 0.5])
    html = results._repr_mimebundle_()["text/html"]
    assert '<mark class="ips-doubtful" title="10.0%">2020-01-02</mark>' in html
    table = run(lambda _: [Token("yes", math.log(0.3))], [0]).to_pandas(probabilities=True)
    assert list(table["text_probability"]) == pytest.approx([0.3])


def test_data_with_the_schemas_fields_is_never_taken_for_a_response():
    class Reply(BaseModel):
        model: str
        response: str
        done: bool

    reply = Reply(model="T", response="x", done=True)
    results = run(lambda each: each, [reply, reply.model_dump()], schema=Reply)
    assert [each.parsed for each in results] == [reply, reply]


def test_fields_whose_class_cannot_be_pickled_go_as_data():
    class Part(BaseModel):
        size: int

    results = run(lambda _: '{"a": {"size": 1}}', [0], schema=dict[str, Part])
    assert pickle.loads(pickle.dumps(results)).to_pandas()["a"][0] == {"size": 1}


def test_it_runs_where_there_are_no_threads(monkeypatch):
    def refuse(_thread):
        raise RuntimeError("can't start new thread")

    async def cell():
        return await run(label, [0, 1, 4], schema=Label, score=lambda *_: 1)

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert list(asyncio.run(cell()).to_pandas()["score"].fillna(0)) == [1, 0, 1]


def test_an_object_gives_its_fields_however_it_is_wrapped():
    answers = ['\n{"n": 1}', '```json\n{"n": 2}\n```', {"n": pd.Series([3]).iloc[0]}]
    assert list(run(lambda answer: answer, answers).to_pandas()["n"]) == [1, 2, 3]
    table = run(str, ['Here: {"n": 4}', '{"n": 5'], format="json").to_pandas()
    assert (table["n"][0], list(table["error"].notna())) == (4, [False, True])


def test_an_answer_that_is_a_table_is_one_value():
    class Row(BaseModel):
        n: int

    table = run(str, ["|n|\n|-|\n|1|\n|2|", '{"n": 3}'], format="table", schema=Row).to_pandas()
    assert list(table) == ["value", "error"]
    assert list(map(len, table["value"])) == [2, 1]


def test_a_result_that_is_taken_before_its_turn_is_the_one_that_fills():
    async def ask(item):
        return f"Answer {item}"

    async def main():
        results = display_map(ask, range(20), concurrency=1, view="none")
        early = results[19]
        assert (early.status, early.text) == ("streaming", "")
        await results
        assert results[19] is early
        assert (early.status, early.text) == ("complete", "Answer 19")

    asyncio.run(main())


def test_items_that_were_never_sent_have_results_that_have_ended():
    def ask(item):
        raise PermissionError("wrong key")

    with pytest.raises(PermissionError) as raised:
        display_map(ask, range(30), view="none")
    copied = pickle.loads(pickle.dumps(raised.value.results))
    assert [each.status for each in copied] == ["failed"] * 10 + ["interrupted"] * 20
