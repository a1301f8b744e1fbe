"""`cache=True` and `Cache`: answers are found by what was asked, and only answers are kept."""

import json
import math
import tempfile
import threading
from functools import partial
from pathlib import Path

import pytest
from pydantic import BaseModel, field_validator

from ipystream import Cache, Finish, Token, compare, display_map, display_stream, redact, render

KEY = "sk-proj-" + "Fake1234" * 5
show = partial(display_stream, view="none")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / ".ipystream-cache"


def page(result):
    return result._repr_mimebundle_()["text/html"]


def asker(system, asked):
    def ask(question):
        asked.append(question)
        return [f"{system} {question}"]

    return ask


def test_a_changed_request_asks_again_and_says_what_changed(folder):
    asked = []
    requests = [("Be brief.", "Why?"), ("Be brief.", "Why?"), ("Be kind.", "Why?")] * 2
    results = [show(partial(asker(s, asked), q), cache=True) for s, q in requests]
    assert [result.text for result in results] == [" ".join(each) for each in requests]
    assert [result.cached for result in results] == [False, True, False, True, True, True]
    assert "Changed since it was last asked: system<" in page(results[2])
    assert (folder / ".gitignore").read_text() == "*\n"


def test_nothing_of_a_request_goes_to_disk(folder):
    hidden_prompt = "Tell nobody"
    show(partial(lambda question: [hidden_prompt[:0], "Yes."], "Is it ready?"), cache=True)
    stored = "".join(path.name + path.read_text() for path in folder.iterdir())
    assert not [word for word in ("nobody", "ready", "hidden_prompt") if word in stored]


def test_a_key_stands_in_for_the_function_and_refresh_asks_again():
    def text(system, question, **settings):
        return show(partial(asker(system, []), question), cache=Cache("kept", **settings)).text

    assert [text("a", "1", key="v"), text("b", "1", key="v")] == ["a 1", "a 1"]
    assert [text("b", "2", key="v"), text("b", "1", key="w")] == ["b 2", "b 1"]
    assert [text("c", "1", key="v", refresh=True), text("d", "1", key="v")] == ["c 1", "c 1"]
    assert not Path("kept/.gitignore").exists()


def test_with_a_key_the_sources_of_a_comparison_stay_apart():
    def texts(names):
        sources = {name: (lambda text: lambda: [text])(name) for name in names}
        return [r.text for r in compare(sources, cache=Cache(key=1), view="none").values()]

    assert (texts("ab"), texts("ba")) == (["a", "b"], ["b", "a"])


def test_the_note_names_what_could_not_be_compared():
    lock = threading.Lock()
    _, again = (show(lambda: [str(lock.locked())], cache=True) for _ in "12")
    assert "Not compared in full: lock" in page(again)


def test_items_that_cannot_be_compared_are_never_taken_for_each_other():
    for words in "ab", "ba":
        with pytest.warns(UserWarning, match="cannot be compared"):
            answers = display_map(next, [iter(word) for word in words], cache=True, view="none")
        assert [result.text for result in answers] == list(words)


def test_nor_are_such_arguments():
    with pytest.warns(UserWarning, match="cannot be compared"):
        assert [show(partial(next, iter(word)), cache=True).text for word in "ab"] == ["a", "b"]


def test_a_path_still_hits_but_says_that_the_request_changed():
    show(partial(asker("a", []), "?"), cache="run.jsonl")
    with pytest.warns(UserWarning, match="has changed since this answer was saved: system[.]"):
        stale = show(partial(asker("b", []), "?"), cache="run.jsonl")
    assert (stale.text, stale.cached) == ("a ?", True)
    assert "The request has changed" in page(stale)


@pytest.mark.parametrize("cache", [True, "run.jsonl"])
def test_an_answer_that_fails_its_schema_is_asked_again(cache):
    ask = lambda: ['["1a"]']  # noqa: E731
    schemas = [list[int], list[int], list[str], list[str], None, list[int]]
    cached = [show(ask, cache=cache, schema=schema).cached for schema in schemas]
    assert cached == [False, False, False, True, True, False]


def test_other_filters_ask_again_since_the_file_is_filtered():
    ask = lambda: ["Yes"]  # noqa: E731
    texts = [show(ask, cache=True, filters=each).text for each in ([str.upper], [str.lower], [])]
    assert texts == ["YES", "yes", "Yes"]


@pytest.mark.parametrize(
    ("chunks", "is_kept"),
    [
        *[([], False), ([" "], False), (["Half", Finish("abort")], False)],
        *[(["Half", Finish("error")], False), (["Half", Finish("new_word")], False)],
        *[(["Long", Finish("length")], True), ([Finish("end_turn")], True), (["All"], True)],
    ],
)
def test_only_an_answer_is_kept(chunks, is_kept):
    assert [show(lambda: chunks, cache=True).cached for _ in "12"] == [False, is_kept]


@pytest.mark.parametrize("events", [[], [{"type": "finish", "reason": "abort"}]])
def test_half_an_answer_that_was_saved_earlier_is_asked_again(events):
    lines = [{"format": "ipystream-recording", "version": 2}, *events]
    lines.append({"type": "end", "status": "complete"})
    Path("run.jsonl").write_text("".join(json.dumps({"t": 0, **line}) + "\n" for line in lines))
    assert show(lambda: ["Whole."], cache="run.jsonl").text == "Whole."


def test_a_read_only_folder_gives_what_it_has_and_refuses_the_rest_first(monkeypatch):
    def refuse(**_):
        raise PermissionError(13, "Permission denied")

    asked = []
    sources = {n: partial(asker("", asked), n) for n in range(3)}
    compare({0: sources[0]}, cache="runs", view="none")
    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)  # no mode would stop root
    assert compare({0: sources[0]}, cache="runs", view="none")[0].cached
    with pytest.raises(PermissionError, match="no answer could be saved in the cache: 'runs'"):
        compare(sources, cache="runs", view="none")
    assert asked == [0]


def test_a_files_name_holds_no_secret_and_does_not_depend_on_the_filters():
    sources = {("Log in with hunter2", "small"): lambda: ["No."]}
    compare(sources, cache="runs", view="none", filters=[redact(literals="hunter2")])
    assert "hunter2" not in str(list(Path("runs").iterdir()))
    assert all(each.cached for each in compare(sources, cache="runs", view="none").values())


def test_a_mask_is_not_masked_again():
    filters = [redact(r"\b[a-z0-9]{8}\b")]
    texts = [show(lambda: [*"Use ab12cd34."], cache=True, filters=filters).text for _ in "12"]
    assert texts == ["Use ‹redacted›."] * 2


@pytest.mark.parametrize("error", [ValueError, ConnectionError])
@pytest.mark.parametrize("is_list", [False, True])
def test_redact_covers_the_errors_of_fences_and_validators(error, is_list):
    def fail(*_):
        raise error(f"{'long ' * 36} key={KEY}")

    class Place(BaseModel):
        city: str
        look_up = field_validator("city")(lambda city: fail())

    text, schema = ('[{"city": "x"}]', list[Place]) if is_list else ('{"city": "x"}', Place)
    checked = render(text, schema=schema, filters=[redact()])
    drawn = render("```plot\nx\n```", fences={"plot": fail}, filters=[redact()])
    for shown in page(checked) + str(checked.repairs), page(drawn):
        assert "long long" in shown
        assert "sk-proj" not in shown


@pytest.mark.parametrize("bad", [3, [], partial(Cache, folder=3), partial(Cache, key=object())])
def test_a_bad_cache_is_refused(bad):
    with pytest.raises(TypeError, match=r"(cache|folder|key) must be"):
        show(pytest.fail, cache=bad() if callable(bad) else bad)


def test_a_logprob_that_json_cannot_hold_is_saved_as_none(folder):
    tokens = [Token("a", -math.inf, {"b": math.nan, "c": -1}), Token("d", -2)]
    first, again = (show(lambda: tokens, cache=True) for _ in "12")
    assert (again.cached, again.text, again.tokens) == (True, "ad", first.tokens)
    for line in next(folder.glob("*.jsonl")).read_text().splitlines():
        json.loads(line, parse_constant=pytest.fail)
