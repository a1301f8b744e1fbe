"""`save` writes a page that stands alone."""

import pickle

import lxml.html
import pytest

from ipystream import StreamDisplay, redact, render


def saved(result, folder):
    result.save(folder / "run.html")
    return (folder / "run.html").read_text(encoding="utf-8")


def test_a_saved_page_keeps_its_folds_and_buttons(tmp_path):
    result = render("<think>Hm.</think>Grüße\n\n```py\nx = 1\n```")
    page = lxml.html.document_fromstring(saved(result, tmp_path))
    assert page.findtext(".//title") == "run"
    assert "Grüße" in page.body.text_content()
    assert page.find_class("ips-thoughts")[0].tag == "details"
    assert [each.get("aria-label") for each in page.iter("button")] == ["Copy code", "Copy answer"]
    assert saved(pickle.loads(pickle.dumps(result)), tmp_path) == saved(result, tmp_path)


def test_a_saved_page_holds_only_filtered_text(tmp_path):
    result = render("The key is hunter2-secret.", filters=[redact("hunter2-secret")])
    assert "hunter2" not in saved(result, tmp_path)


def test_an_image_that_may_load_in_the_notebook_is_saved_as_a_link(tmp_path):
    result = render("![a <b>chart</b>](https://example.org/a.png?x=1&y=2)", images=True)
    assert "<img" in result.html
    page = lxml.html.document_fromstring(saved(result, tmp_path))
    assert not page.xpath("//*[@src]")
    assert page.xpath("//a/@href") == ["https://example.org/a.png?x=1&y=2"]


def test_a_page_saved_in_mid_stream_says_so(tmp_path):
    with StreamDisplay(view="none") as out:
        out.write("So far ")
        assert "Saved before the stream had ended" in saved(out.result, tmp_path)
    assert "Saved before" not in saved(out.result, tmp_path)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        render("Hi").save(tmp_path / "nowhere" / "run.html")
