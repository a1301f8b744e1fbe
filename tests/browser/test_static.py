"""The saved HTML on a bare page, which needs no server."""

import csv
import io
import re

import nh3
import pytest
from PIL import Image
from playwright.sync_api import expect

from ipystream import Citation, Finish, Reasoning, Text, ToolCall, ToolResult, display_stream
from ipystream.model.options import Options
from ipystream.page import assets, chrome, static

PIECES = [
    ["# One\n\n#### Four\n\nA [link](https://example.org), `code` and <kbd>K</kbd>.\n\n---"],
    ["> [!WARNING]\n> Careful.\n\n- [x] done\n  1. inner\n\n- loose[^1]\n\n[^1]: A note."],
    ["| a | b |\n|:-:|--:|\n| 1 | 2 |\n\n```python\n@x\ndef f(): return 's'  # c\n```"],
    ["$$\\boxed{x}$$ and $y$"],
    ['Here: {"a": [1, {"b": null}], "c": "d",}'],
    ["```csv\na,b\n1,2\n3,4\n```"],
    [Reasoning("Hmm.\n\nSo."), "Cut", Finish("length")],
    [Text("A", speaker="a"), Text("B", speaker="b"), Citation("https://example.org", "T", "q")],
    [
        *(ToolCall("a", "f", {"code": "x = 1\ny = 2", "n": [1]}), ToolResult("a", {"k": 1})),
        *(ToolCall("b", "g", {"s": "a\nb"}), ToolResult("b", "no", is_error=True), "Done."),
    ],
]
LOOKS = """() => [...document.querySelectorAll('.ips, .ips *')].flatMap(node =>
    [null, '::before', '::after'].map(part => {
        const style = getComputedStyle(node, part);
        if (part && style.content === 'none') return '';
        const looks = [...style].filter(name => !name.startsWith('--'));
        return node.localName + looks.map(name => `;${name}:${style.getPropertyValue(name)}`);
    }))"""
REVERSE_RULES = """() => {
    const reverse = (parent) => {
        const rules = [...parent.cssRules].filter(rule => rule.cssRules);
        if (parent instanceof CSSKeyframesRule) return;
        rules.forEach(reverse);
        for (const rule of rules.reverse()) {
            const text = rule.cssText;
            parent.deleteRule([...parent.cssRules].indexOf(rule));
            parent.insertRule(text, parent.cssRules.length);
        }
    };
    reverse(document.styleSheets[0]);
}"""


def saved(chunks, **options):
    frame = display_stream(chunks, view="none", **options)._frame()
    return static.bundle(frame, Options(), announce=True)["text/html"]


@pytest.fixture(scope="module")
def page(browser):
    with browser.new_page(viewport={"width": 900, "height": 900}) as page:
        yield page


def differences(first, second):
    pairs = (
        zip(a.split(",;"), b.split(",;"), strict=True) for a, b in zip(first, second, strict=True)
    )
    return [(a, b) for pair in pairs for a, b in pair if a != b]


@pytest.mark.parametrize("chunks", PIECES, ids=range(len(PIECES)))
def test_an_answer_looks_the_same_with_its_own_rules_or_with_all_in_any_order(page, chunks):
    html = saved(chunks).replace("<details", "<details open")
    page.set_content(html)
    own = page.evaluate(LOOKS)
    page.set_content(chrome.style() + html.partition("</style>")[2])
    assert differences(own, page.evaluate(LOOKS)) == []
    page.evaluate(REVERSE_RULES)
    assert differences(own, page.evaluate(LOOKS)) == []


def test_twelve_small_calls_fit_in_500_px_and_each_opens_to_its_own_result(page):
    calls = [ToolCall(str(n), "get_weather", {"city": f"City {n}"}) for n in range(12)]
    results = [ToolResult(str(n), {"degrees": n}, is_error=n == 5) for n in reversed(range(12))]
    page.set_content(saved(calls + results))
    assert page.locator(".ips").bounding_box()["height"] < 500
    rows = page.locator(".ips-call")
    expect(rows.nth(3).locator("> summary")).to_have_text(
        '✓ get_weather city: "City 3" → degrees: 3'
    )
    colours = rows.locator("> summary").evaluate_all(
        "all => all.map(s => getComputedStyle(s).color)"
    )
    assert colours.count(colours[5]) == 1
    rows.nth(3).locator("> summary").click()
    expect(rows.nth(3).locator(".ips-tree").last).to_contain_text(
        '"degrees": 3', use_inner_text=True
    )


def test_a_table_copies_as_cells_that_stay_text(page):
    rows = ["=1+1 | -5 | @me", '+A1 | say "hi" | a<br>b', "$x^2$ | -1,200.5 | -"]
    page.set_content(saved(["A | B | C\n-|-|-\n" + "\n".join(rows)]) + "<textarea></textarea>")
    page.get_by_role("button", name="Copy table").click()
    page.locator("textarea").press("ControlOrMeta+v")
    assert list(
        csv.reader(io.StringIO(page.locator("textarea").input_value()), delimiter="\t")
    ) == [
        ["A", "B", "C"],
        ["'=1+1", "-5", "'@me"],
        ["'+A1", 'say "hi"', "a\nb"],
        ["x^2", "-1,200.5", "-"],
    ]


def test_the_answers_button_shows_only_when_it_is_wanted(page):
    page.set_content(saved(["Yes."]))
    button = page.get_by_role("button", name="Copy answer")
    page.mouse.move(800, 800)
    expect(button).to_have_css("opacity", "0")
    page.get_by_text("Yes.").hover()
    expect(button).to_have_css("opacity", "1")
    page.mouse.move(800, 800)
    page.keyboard.press("Tab")
    expect(button).to_have_css("opacity", "1")


def test_a_host_that_strips_handlers_shows_no_dead_button(page):
    page.set_content(re.sub(' onclick="[^"]*"', "", saved(["```\nls\n```"])))
    expect(page.get_by_role("button")).to_have_count(0)


@pytest.mark.parametrize("mathml", ["kept", "reduced to its text"])
def test_a_viewer_that_strips_styles_shows_only_the_answer(page, mathml):
    html = saved(["So $x^2$.\n\n```\nls\n```"])
    if mathml != "kept":
        html = re.sub(r"</?m\w+[^>]*>", "", html)
    page.set_content(nh3.clean(html, tags={*nh3.ALLOWED_TAGS, "math", "msup", "mi", "mn"}))
    assert page.inner_text("body").split() == ["So", "\\(x^2\\).", "ls"]


def test_buttons_take_a_dark_hosts_colours(page):
    body = '<body style="background: rgb(30, 30, 30); color: rgb(204, 204, 204)">'
    page.set_content(body + saved(["```\nls\n```"]))
    button = page.get_by_role("button", name="Copy code")
    button.hover()
    picture = Image.open(io.BytesIO(button.screenshot())).convert("RGB")
    _, commonest = max(picture.getcolors(10_000))
    assert max(commonest) < 50
    expect(button).to_have_css("color", "rgb(204, 204, 204)")


def test_columns_keep_a_readable_width_and_wrap(page):
    columns = "<div><p>Text</p></div>" * 8
    page.set_content(
        f'<style>{assets.style_sheet()}</style><div class="ips ips-columns">{columns}</div>'
    )
    boxes = [column.bounding_box() for column in page.locator(".ips > div").all()]
    assert min(box["width"] for box in boxes) > 240
    assert len({box["y"] for box in boxes}) == 3


def test_an_output_that_gets_no_more_frames_stops_looking_alive(page):
    page.set_content(static.bundle(static.Frame(), Options())["text/html"])
    dots = "getComputedStyle(document.querySelector('.ips-dots'), '::after').content"
    assert page.evaluate(dots) == '"•••"'
    page.evaluate("document.getAnimations().forEach(each => each.finish())")
    assert page.evaluate(dots) == '"(no recent update)"'


def test_a_wide_drawing_scrolls_and_a_transparent_one_reads_on_a_dark_page(page):
    svg = '<svg width="3000" height="60"><text x="5" y="30">Black words</text></svg>'
    html = saved(["```wide\nx\n```"], fences={"wide": lambda _: svg})
    page.set_content(f'<body style="background: #111; color: #eee">{html}')
    expect(page.locator("img")).to_have_css("height", "60px")
    expect(page.locator("img")).to_have_css("background-color", "rgb(255, 255, 255)")
    assert (
        page.locator(".ips-figure").evaluate("box => (box.scrollLeft = 500, box.scrollLeft)") == 500
    )
