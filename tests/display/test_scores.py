"""`score=`, `repeat=` and `summary()`."""

import asyncio
import itertools
import pickle
import re
import sys

import pytest
from pydantic import BaseModel

from ipystream import (
    Finish,
    Renderer,
    Token,
    Usage,
    compare,
    display_map,
    last_result,
    redact,
    render,
)
from tests.support.visible import text_of

np, pd = map(pytest.importorskip, ["numpy", "pandas"])


class Sum(BaseModel):
    total: int


def answering(text):
    return lambda: [text, Usage(output_tokens=2, cost=0.5), Finish()]


SOURCES = {
    ("2+2", "good"): answering('{"total": 4}'),
    ("2+2", "bad"): answering('{"total": 5}'),
    ("1+3", "good"): answering('{"total": 4}'),
    ("1+3", "bad"): answering('{"total": "four"}'),
}


def is_four(_key, result):
    return result.parsed.total == 4


def shown(results):
    return text_of(results._repr_mimebundle_()["text/html"])


def test_cells_and_the_table_have_fields_and_scores_and_the_summary_has_their_means():
    results = compare(SOURCES, schema=Sum, score=is_four, repeat=2, view="none")
    results = pickle.loads(pickle.dumps(results))
    assert list(results)[:2] == [("2+2", "good", 0), ("2+2", "good", 1)]
    table = results.to_pandas()
    assert list(table["total"].fillna(0)) == [4, 4, 5, 5, 4, 4, 0, 0]
    assert (list(table["sample"][:2]), table["status"][7]) == ([0, 1], "invalid")
    summary = results.summary()[["score", "scored", "failures", "output_tokens", "cost"]]
    assert summary.T.to_dict("list") == {"good": [1, 4, 0, 8, 2], "bad": [0, 2, 2, 8, 2]}
    for words in ("✓ Passed total 4", "✗ Wrong total 5", "mean score 0 of the 2 scored · 2 failed"):
        assert words in shown(results)


@pytest.mark.parametrize(
    ("give", "score", "error"),
    [
        (lambda: np.float32(0.5), 0.5, ""),
        (lambda: np.True_, True, ""),
        (lambda: float("nan"), None, ""),
        (
            lambda: "yes",
            None,
            "score= raised TypeError: it must return a bool or a number, not str",
        ),
        (lambda: 1 / 0, None, "score= raised ZeroDivisionError: division by zero"),
        (sys.exit, None, "score= raised SystemExit"),
    ],
)
def test_a_scorer_that_fails_spoils_only_its_own_score(give, score, error):
    results = display_map(str, [1, 2], score=lambda key, _: key or give(), view="none")
    table = results.to_pandas()
    assert list(table["score"].astype(float).fillna(-1)) == [-1 if score is None else score, 1]
    assert (list(table["error"].fillna("")), list(table["text"])) == ([error, ""], ["1", "2"])
    assert error in shown(results)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_scorer_may_be_async(is_async):
    async def judge(_key, result):
        await asyncio.sleep(0)
        return len(result.text)

    async def ask():
        return "abc"

    async def cell():
        return await compare({"a": ask if is_async else "abc"}, score=judge, view="none")

    assert "Score 3" in shown(asyncio.run(cell()))


def test_each_sample_is_cached_by_itself_and_no_score_is(tmp_path):
    numbers = itertools.count()
    sources = {np.int64(1): lambda: str(next(numbers))}
    options = {"cache": tmp_path, "view": "none", "concurrency": 1}
    compare(sources, repeat=2, score=lambda *_: 0, **options)
    table = compare(sources, repeat=3, score=lambda *_: 1, **options).to_pandas()
    assert table[["text", "cached", "score"]].to_numpy().tolist() == [
        *(["0", True, 1], ["1", True, 1], ["2", False, 1])
    ]


def test_finished_results_are_compared_as_they_are():
    done = pickle.loads(pickle.dumps(render('{"total": 4}')))
    results = compare({"far": done, "near": "{}"}, schema=Sum, score=lambda *_: 1, view="none")
    assert results["far"] is done
    assert results.to_pandas()[["total", "score"]].iloc[0].tolist() == [4, 1]
    with pytest.raises(ValueError, match="still streaming"):
        compare({"a": Renderer().result})
    with pytest.raises(ValueError, match="cannot change a finished Result"):
        compare({"a": done}, filters=[redact()])
    with pytest.raises(TypeError, match="repeat= needs functions"):
        compare({"a": iter("once")}, repeat=2)


def test_the_table_follows_changes_to_the_dict():
    results = compare({"a": "one", "b": "two"}, score=lambda *_: 1, view="none")
    del results["a"]
    results["c"] = render("three")
    assert results.to_pandas()[["name", "score"]].fillna(0).to_numpy().tolist() == [
        ["b", 1],
        ["c", 0],
    ]
    assert ("one" in shown(results).split(), "three" in shown(results)) == (False, True)


def test_a_result_that_is_added_to_the_dict_is_shaded_like_the_others():
    results = compare({("q", "a"): [Token("yes", -3)]}, tokens=True, view="none")
    results["q", "b"] = render(Token("no", -3))
    html = results._repr_mimebundle_()["text/html"]
    assert re.findall('<mark class="ips-doubtful" title="5.0%">(.*?)<', html) == ["yes", "no"]


def test_last_result_reaches_an_async_comparison_that_was_cancelled():
    async def cell():
        async def stall():
            waiter.cancel()
            await asyncio.Event().wait()

        waiter = asyncio.ensure_future(compare({"a": "x", "b": stall}, concurrency=1, view="none"))
        await asyncio.wait([waiter])

    asyncio.run(cell())
    assert [each.status for each in last_result().values()] == ["complete", "interrupted"]
