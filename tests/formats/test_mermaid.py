import base64

import lxml.etree
import lxml.html
import pytest

from ipystream import render

pytest.importorskip("merman")

QUOTED = "Drawn after putting its labels in quotes."


def drawn(source):
    """Return the picture, its words, and the notes under it."""
    page = lxml.html.fromstring(render(f"```mermaid\n{source}\n```").html)
    (address,) = page.xpath("//img/@src")
    svg = lxml.etree.fromstring(base64.b64decode(address.partition(",")[2]))
    words = " ".join(" ".join(svg.xpath("//*[local-name() = 'text']//text()")).split())
    return svg, words, [note.text for note in page.find_class("ips-limit")]


@pytest.mark.parametrize(
    ("source", "labels"),
    [
        ("flowchart TD\nA[Hob (gas)] --> B", ["Hob (gas)"]),
        ("graph LR; A -->|len(x)| B{v[i] > 0}", ["len(x)", "v[i] > 0"]),
        ("graph LR\nA -- f(x) --> B([Go (now)]) & C[(a) or (b)]", ["f(x)", "Go (now)", "(a) or"]),
        ('graph LR\nA["Say \\"hi\\""] --> B[/home]:::x', ['Say "hi"', "/home"]),
        ("graph TD\nsubgraph Stage (one)\nA --> end\nend", ["Stage (one)", "end"]),
        ("graph TD\nA --> end[Sleep]\nB --> end", ["Sleep"]),
        ('---\ntitle: T\n---\ngraph TD\nA["Set<Key>"] --> B["x<y, y>z"]', ["Set<Key>", "y>z"]),
        ("mindmap\n  root((Farm))\n    Hens (brown)\n    Pine [tall] one", ["Hens (brown)"]),
    ],
)
def test_labels_are_quoted_if_that_saves_the_diagram_or_its_words(source, labels):
    _, words, notes = drawn(source)
    assert [label for label in labels if label not in words] == []
    assert notes == [QUOTED]


@pytest.mark.parametrize(
    "source",
    [
        "graph TD\n%% aside (x)\nA([One<br/>two]) -->|yes| B[(fa:fa-car Car)]\nstyle A fill:#bbf",
        "graph TD\nsubgraph s1 [Group]\nA((Hub)) -.-> B[[Sub]]\nend\nclass A hot",
        "classDiagram\nAnimal <|-- Duck : is\nAnimal : +List~int~ ages\nclass Duck:::hot",
        "sequenceDiagram\nparticipant A as Ida\nA->>B: pay(5)\nNote over A,B: soon",
        "stateDiagram-v2\n[*] --> Idle : start\nIdle:::hot --> [*]",
        "gantt\ntitle Plan\ndateFormat YYYY-MM-DD\naxisFormat %H:%M\nWork :a1, 2024-01-01, 30d",
        'pie title Pets\n"Cats" : 4',
    ],
)
def test_a_sound_diagram_has_no_note(source):
    assert drawn(source)[2] == []


@pytest.mark.parametrize(
    ("source", "lost"),
    [
        ("sequenceDiagram\nA->>B: ticket #7 closed", "7, closed"),
        ("stateDiagram-v2\nA --> B : List<Item> came", "Item"),
        ("graph TD\nA[Draft] --> B\nA[Final]", "Draft"),
        ("graph TD\nA---oven\nA --o B\nA-->xray", "oven"),
    ],
)
def test_words_that_are_not_drawn_are_named(source, lost):
    assert drawn(source)[2] == [f"In the source, but not in the drawing: {lost}"]


def test_no_label_is_clipped_and_no_edge_shows_through_one():
    svg, _, _ = drawn("classDiagram\nAnimal <|-- Duck : inherits")
    labels = {"".join(label.itertext()): label for label in svg.iterfind(".//{*}svg")}
    assert all(label.get("style").endswith("overflow:visible") for label in labels.values())
    assert "fill:white" in labels["inherits"].find("{*}rect").get("style")
