"""The page of `compare` and `display_map`, while it runs and at scale."""

import json
import queue
import threading

import lxml.html
import pytest
from pydantic import BaseModel

from ipystream import compare, display_map, redact
from ipystream.display import shared_view
from ipystream.model.blocks import to_html
from ipystream.views import View
from tests.support.visible import text_of


def page_of(results):
    return lxml.html.fromstring(f"<div>{results._repr_mimebundle_()['text/html']}</div>")


def rows_of(page):
    return page.xpath("//div[contains(@class, 'ips-grid')]/table/tbody/tr")


def answer(number):
    return 1 / 0 if number % 100 == 99 else f"Answer {number}."


def test_a_long_page_has_failures_first_and_counts_the_rest_and_save_has_all(tmp_path):
    results = display_map(answer, range(300), score=lambda key, _: key != 150, view="none")
    page = page_of(results)
    assert [row[0].text for row in rows_of(page)[:6]] == ["99", "199", "299", "150", "0", "1"]
    assert [row.get("class") for row in rows_of(page)[3:5]] == [None, "ips-fine"]
    assert "200 more rows are not shown" in page.text_content()
    assert "Show only what failed" in page.text_content()
    results.save(tmp_path / "all.html")
    saved = rows_of(lxml.html.parse(tmp_path / "all.html"))
    assert [row[0].text for row in saved] == list(map(str, range(300)))
    assert "Answer 298." in saved[298].find(".//details").text_content()


@pytest.mark.parametrize("key", [lambda n: n, lambda n: divmod(n, 3), lambda n: (0, n)])
def test_what_a_notebook_saves_is_bounded_whatever_the_answers(key):
    text = '"漢字" & <words> ' * 60 + "\n\n| a |\n|---|\n| 1 |"
    results = compare({key(n): text for n in range(120)}, concurrency=1, view="none")
    assert len(json.dumps(results._repr_mimebundle_(), ensure_ascii=False).encode()) < 300_000
    assert "not open" in page_of(results).text_content()


@pytest.mark.parametrize("length", [50, 5_000])
def test_a_long_answers_preview_has_its_end(length):
    text = "Let me think. " + "- More *words*.\n" * length + "\nSo it is **42**."
    (preview,) = page_of(compare({("q", "m"): text}, view="none")).find_class("ips-preview")
    assert preview.text.startswith("Let me think.")
    assert preview.text.endswith("words. So it is 42.")


def test_keys_that_are_masked_alike_stay_apart(capsys):
    results = compare({(f"pin{n}", "pin0"): str(n) for n in (1, 2)}, filters=[redact(r"pin\d")])
    assert len(rows_of(page_of(results))) == 2
    assert "pin" not in str(results._repr_mimebundle_()) + capsys.readouterr().out


class Pages(View):
    is_live = is_visible = is_patched = True

    def __init__(self):
        self.pages = queue.Queue()

    def draw(self, frame):
        self.pages.put(to_html(frame.parts[0].blocks))
        return 0

    def wait_for(self, *words):
        while True:
            html = self.pages.get(timeout=30)
            if all(each in text_of(html) for each in words):
                return lxml.html.fromstring(f"<div>{html}</div>")


def test_running_rows_come_first_and_their_fields_fill_in(monkeypatch):
    class Label(BaseModel):
        mood: str
        why: str

    view, released = Pages(), threading.Event()
    monkeypatch.setattr(shared_view, "resolve_view", lambda _: "widget")
    monkeypatch.setattr(shared_view, "create_view", lambda *_: view)

    def ask(number):
        yield '{"mood": "glad", "why": "it wo' if number != 20 else "{"
        if number == 25:
            released.wait(30)
        yield 'rks"}'

    worker = threading.Thread(target=display_map, args=[ask, range(30)], kwargs={"schema": Label})
    worker.start()
    try:
        page = view.wait_for("29 of 30 ended · 1 running · 1 invalid", "left", "it woRunning")
    finally:
        released.set()
        worker.join()
    first, second, *_ = rows_of(page)
    assert [cell.text for cell in page.xpath("//thead//th")[2:4]] == ["mood", "why"]
    assert [first[0].text, first[2].text, first[3].text, second[0].text] == [
        "25",
        "glad",
        "it wo",
        "20",
    ]


@pytest.mark.parametrize(("seconds", "shown"), [(0.04, []), (1.26, ["1.3 s each"])])
def test_a_mean_time_shows_unless_it_rounds_to_nothing(monkeypatch, seconds, shown):
    means = {"duration": seconds}
    monkeypatch.setattr("ipystream.page.entries.Tally.mean", lambda tally, name: means.get(name))
    page = page_of(compare({("Why?", "small"): "Because."}, view="none"))
    assert page.xpath("//thead//small/text()") == shown
