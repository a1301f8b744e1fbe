import re
from unittest.mock import Mock

import pytest

from ipystream import Token
from tests.support.shared import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"^```.*?^```$|`[^`\n]+`", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchor_of(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(text_of(page))], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    namespace = {"__name__": "__main__"}
    for example in EXAMPLE.findall(text_of(page)):
        exec(compile(example, page.name, "exec"), namespace)


def test_the_example_of_a_batch_finds_the_least_certain_label(tmp_path, monkeypatch):
    pandas = pytest.importorskip("pandas")
    monkeypatch.chdir(tmp_path)

    def stream(messages, **_):
        return ['{"mood": "', Token("good", -len(messages[-1]["content"])), '"}']

    names = {
        "client": Mock(**{"chat.completions.stream": stream}),
        "model": "local",
        "df": pandas.DataFrame({"review": ["Good.", "Good, I suppose.", "Fine!"]}),
    }
    exec(re.search(r"(?ms)^```py\n(.*?)^```", text_of(ROOT / "docs/evaluations.md"))[1], names)

    assert list(names["table"]["mood"]) == ["good"] * 3
    assert names["table"]["mood_probability"].idxmin() == 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", CODE.sub("", text_of(page))
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in map(anchor_of, headings)


def test_every_public_name_and_option_is_documented():
    import ipystream
    from ipystream.model.options import OptionArguments

    manual = text_of(ROOT / "docs/api.md") + text_of(ROOT / "docs/safety.md")
    names = [*ipystream.__all__, *OptionArguments.__annotations__]
    assert [name for name in names if not re.search(rf"[`#] ?{name}\b", manual)] == []


def test_the_first_page_leads_to_every_other():
    first = text_of(ROOT / "docs/README.md")
    others = [page.name for page in PAGES if page.name != "README.md"]
    assert [name for name in others if f"]({name}" not in first] == []


def test_the_source_files_that_the_manual_names_exist():
    paths = {
        path
        for page in PAGES
        for path in re.findall(r"`([\w.-]+/[\w./-]*(?:\.py|\.txt|/))`", text_of(page))
    }
    written_by_the_reader = {"ipystream/adapters/providers/acme.py"}
    missing = {
        path
        for path in paths
        if not ((ROOT / path).exists() or (ROOT / "ipystream" / path).exists())
    }
    assert missing == written_by_the_reader
