"""Each source is run as a notebook runs a cell, in a namespace of its own."""

import ast
import importlib
import itertools
import linecache
import sys

import pytest

from ipystream.recording.fingerprint import Fingerprints

CELLS = itertools.count()


def named(source, *, has_source=True):
    name, namespace = f"<cell {next(CELLS)}>", {"__name__": "__main__"}
    if has_source:
        linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    for statement in ast.parse(source).body:
        exec(compile(ast.Module([statement], []), name, "exec"), namespace)
    return Fingerprints().of_function(namespace["ask"])


def variants(template, first, second):
    return [named(template.replace("§", each)) for each in (first, first, second)]


READS_X = "\ndef ask(q): return x"
PYDANTIC = "from pydantic import BaseModel, Field\n"
COLLECTIONS = "from collections import Counter, defaultdict, deque\n"
ENUM = "import enum\nclass x(enum.Enum):\n"
MATTER = {
    "a constant": ("def ask(q): return f(q, temperature=§)", "0", "0.0"),
    "an operator": ("ask = [lambda: 1, lambda q: q § q][1]", "+", "-"),
    "a docstring": ("def tool():\n '§'\ndef ask(q): return [tool]", "Adds.", "Sums."),
    "a default": ("T = §\ndef ask(q, t=T): return t\ndel T", "1", "2"),
    "a closure": ("def make(m): return lambda: m\nask = make(§)", "'a'", "'b'"),
    "through a function": ("x = §\ndef b(): return [x for _ in 'a']\ndef ask(): b()", "1", "2"),
    "a recursive one": ("x = §\ndef ask(q): return ask(x)", "1", "2"),
    "a decorated one": (
        "import functools\n@functools.cache\ndef x(): return §" + READS_X,
        "1",
        "2",
    ),
    "a partial": ("from functools import partial\nx = partial(max, key=§)" + READS_X, "len", "abs"),
    "a list that is read too": ("x = [§]\ndef ask(q): x.append(q); return x", "1", "2"),
    "a stored value": ("x = §\ndef ask(q): q[0] = x", "1", "2"),
    "the order of a dict": ("x = dict(§)" + READS_X, "a=1, b=2", "b=2, a=1"),
    "a cycle": ("x = [§]; x.append(x)" + READS_X, "1", "2"),
    "a date": ("from datetime import date\nx = date(2020, 1, §)" + READS_X, "1", "2"),
    "a template": ("from string import Template\nx = Template('§')" + READS_X, "a", "b"),
    "an enum": ("import enum\nx = enum.Enum('E', '§')" + READS_X, "a b", "a c"),
    "an attribute": ("class B: pass\nx = B(); x.t = §" + READS_X, "1", "2"),
    "a method": ("P = §\nclass B:\n def go(self): return P\nask = B().go", "1", "2"),
    "a property": ("class x:\n @property\n def p(self): return §" + READS_X, "1", "2"),
    "a class attribute": ("class x:\n model_name = §" + READS_X, "1", "2"),
    "a dataclass": (
        "import dataclasses\n@dataclasses.dataclass(slots=True)\nclass D: t: int\nx = D(§)"
        + READS_X,
        *("1", "2"),
    ),
    "a model": (PYDANTIC + "class M(BaseModel): t: int\nx = M(t=§)" + READS_X, "1", "2"),
    "a schema's words": (
        PYDANTIC + "class x(BaseModel): t: int = Field(description='§')" + READS_X,
        *("a", "b"),
    ),
    "a schema's choices": (
        PYDANTIC + "from typing import Literal\nclass M(BaseModel): t: Literal[§]\nx = list[M]"
        "\ndef ask(q): return x",
        *("1, 2", "1, 3"),
    ),
    "an array": ("import numpy\nx = numpy.zeros(9999); x[5000] = §" + READS_X, "1", "2"),
    "a frame": ("import pandas\nx = pandas.DataFrame({'a': ['b', §]})" + READS_X, "'c'", "None"),
    "a column's name": ("import pandas\nx = pandas.DataFrame({§: [1]})" + READS_X, "'a'", "'b'"),
    "a frame's attrs": (
        "import pandas\nx = pandas.DataFrame({'a': [1]})\nx.attrs['unit'] = §" + READS_X,
        *("'kg'", "'lb'"),
    ),
    "an index's name": ("import pandas\nx = pandas.Index([1], name=§)" + READS_X, "'a'", "'b'"),
    "categories": (
        "import pandas\nx = pandas.Series(pandas.Categorical([1], [1, §]))" + READS_X,
        *("2", "3"),
    ),
    "a row's names": (
        "import pandas\nx = next(pandas.DataFrame({§: [1]}).itertuples())" + READS_X,
        *("'a'", "'b'"),
    ),
    "a picture": ("from PIL import Image\nx = Image.new('L', (2, 2), §)" + READS_X, "1", "2"),
    "a file in memory": ("import io\nx = io.BytesIO(b'§')" + READS_X, "a", "b"),
    "an element": (
        "from xml.etree.ElementTree import XML\nx = XML('<a>§</a>')" + READS_X,
        "a",
        "b",
    ),
    "a word that ends as a header does": ("x = {'prior_authorization': '§'}" + READS_X, "a", "b"),
    "a function's attribute": ("def ask(): return ask.prompt\nask.prompt = '§'", "a", "b"),
    "a name in a template": ("x, T = §, '{x}'\ndef ask(): return T.format(**globals())", "1", "2"),
    "a name in a query": ("x = §\ndef ask(frame): return frame.query('a > @x')", "1", "2"),
    "a schema's extras": (
        PYDANTIC + "class x(BaseModel): t: int = Field(json_schema_extra={'enum': [§]})" + READS_X,
        *("1", "2"),
    ),
    "a time": ("import pandas\nx = pandas.Timestamp(§)" + READS_X, "1", "2"),
    "a dict's default": (COLLECTIONS + "x = defaultdict(lambda: §)" + READS_X, "1", "2"),
    "a dict of one's own": (COLLECTIONS + "class D(Counter): ...\nx = D(a=§)" + READS_X, "1", "2"),
    "a deque of one's own": (COLLECTIONS + "class D(deque): ...\nx = D([§])" + READS_X, "1", "2"),
    "a partial in a class": (
        "import functools\ndef f(t): ...\nclass x: go = functools.partial(f, §)" + READS_X,
        *("1", "2"),
    ),
    "a partial method": (
        "import functools\nclass x: go = functools.partialmethod(print, §)" + READS_X,
        *("1", "2"),
    ),
    "a bound method in a class": (
        "class B:\n def go(self): ...\nb = B(); b.t = §\nclass x: go = b.go" + READS_X,
        *("1", "2"),
    ),
    "a setter": ("class x: p = property(None, lambda self, value: §)" + READS_X, "1", "2"),
    "an enum's method": (ENUM + " A = 1\n def p(self): return §" + READS_X, "1", "2"),
    "an enum's words": (ENUM + " '§'\n A = 1" + READS_X, "a", "b"),
    "a tool's name": ("def x(): ...\nx.__name__ = '§'" + READS_X, "a", "b"),
    "a tool's words": ("def x(): ...\nx.__doc__ = '§'" + READS_X, "a", "b"),
    "a type in quotes": (
        "from typing import Literal\nL = Literal[§]\ndef x(unit: 'L'): ..." + READS_X,
        *("1", "2"),
    ),
    "an optional key": (
        "from typing import TypedDict\nclass x(TypedDict, total=§): a: int" + READS_X,
        *("True", "False"),
    ),
    "a class that a library made": (
        "import dataclasses\nx = dataclasses.make_dataclass('D', [('§', int)])" + READS_X,
        *("a", "b"),
    ),
    "a model that iterates": (
        PYDANTIC + "class M(BaseModel):\n t: int\n def __iter__(self): yield from ()\nx = M(t=§)"
        "\ndef ask(q): return x",
        *("1", "2"),
    ),
    "which lambda is which": (
        "f = lambda: 1\ng = lambda: 2\na, b, c = f, g, §\ndef ask(): return a, b, c",
        *("f", "g"),
    ),
    "a field named as a key is": (
        PYDANTIC + "class x(BaseModel): api_key: str = Field(description='§')" + READS_X,
        *("a", "b"),
    ),
    "an argument named as a key is": ("x = {'api_key': {'type': '§'}}" + READS_X, "a", "b"),
    "a flag named as a key is": ("def ask(q): return f(mask_api_key=§)", "True", "False"),
    "a name that is evaluated": ("x = §\ndef ask(): return eval('x')", "1", "2"),
}
DO_NOT_MATTER = {
    "comments and layout": ("§def ask(q): return (q,\n 'a')", "", "\n\n# why\n"),
    "quotes": ("def ask(q): return §", "'a'", '"a"'),
    "another global": ("x = §\ndef ask(q): return q", "1", "2"),
    "the order of a set": ("x = {§}" + READS_X, "0, 8, 16", "16, 8, 0"),
    "a key in the code": ("def ask(q): return Client(api_key='§')", "a", "b"),
    "a key that is passed": ("k = '§'\ndef ask(q): return Client(api_key=k)", "a", "b"),
    "a key by its name": ("MY_API_KEY = '§'\ndef ask(): return f'{MY_API_KEY}'", "a", "b"),
    "a key in a dict": ("x = {'Authorization': '§'}" + READS_X, "a", "b"),
    "a key in a header": ("k = '§'\ndef ask(): return {'Authorization': f'Bearer {k}'}", "a", "b"),
    "a key as a default": (PYDANTIC + "class x(BaseModel): api_key: str = '§'" + READS_X, "a", "b"),
    "a log": ("x = [§]\ndef ask(q): x.append(q)", "", "1"),
    "a counter": ("x = §\ndef ask(q):\n global x\n x += 1", "0", "1"),
    "a tally": ("x = {'n': §}\ndef ask(q):\n x['n'] += 1\n x[q] = 2", "0", "1"),
}


@pytest.mark.parametrize("case", MATTER.values(), ids=MATTER)
def test_an_edit_changes_the_digest_and_a_rerun_does_not(case):
    first, again, edited = variants(*case)
    assert first == again != edited
    assert not any(digest.is_doubtful for digest in first.values())


@pytest.mark.parametrize("case", DO_NOT_MATTER.values(), ids=DO_NOT_MATTER)
def test_what_is_no_part_of_a_request_leaves_it_alone(case):
    first, _, other = variants(*case)
    assert first == other


def test_the_digest_is_the_same_on_every_python():
    source = PYDANTIC + (
        "from typing import Optional\nimport dataclasses, enum\n"
        "class Mood(str, enum.Enum):\n  good = 'good'\n"
        "@dataclasses.dataclass\nclass Settings:\n  'Two\\n    lines.'\n"
        "  t: Optional[float] = 0.5\n"
        "class Label(BaseModel):\n  mood: Mood\n"
        "S, calls = Settings(), []\n"
        "async def ask(q: str, *, n=2):\n"
        "  calls.append(q)\n  return [f'{q!r:>{n}} {S.t}' for _ in range(n)], Label"
    )
    assert {name: digest.hex[:8] for name, digest in named(source).items()} == {
        "ask": "3c36cade",
        "Label": "9a21ca15",
        "S": "494791d7",
    }


def test_code_with_no_source_is_compared_too():
    first, again, edited = (
        named(f"x = 1\ndef ask(q): return q {operator} x", has_source=False) for operator in "++-"
    )
    assert first == again != edited


def test_a_users_module_counts_as_it_was_imported(tmp_path, monkeypatch):
    def digests(text=None):
        if text:
            (tmp_path / "my_prompts.py").write_text(text)
        return named("import my_prompts\ndef ask(q): return my_prompts.build(q)")

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    first = digests("A = 1\ndef build(q): return A + q")
    stale = digests("A = 1\ndef build(q): return A - q ")
    importlib.reload(sys.modules["my_prompts"])
    reloaded = digests()
    del sys.modules["my_prompts"]
    assert reloaded not in (first, stale)


def test_the_environment_counts_apart_from_keys(monkeypatch):
    def digests(model, key):
        monkeypatch.setenv("MODEL", model)
        monkeypatch.setenv("X_API_KEY", key)
        return named("import os\nM = 'MODEL'\ndef ask(): os.environ[M], os.getenv('X_API_KEY')")

    assert digests("a", "1") == digests("a", "2") != digests("b", "2")


@pytest.mark.parametrize(
    "source",
    [
        "import os\ndef setting(name): os.getenv(name)\ndef ask(): setting('OPENAI_BASE_URL')",
        "from openai import OpenAI\ndef ask(): return OpenAI()",
        "import openai\ndef ask(): return openai.chat",
        "def ask():\n from openai import OpenAI",
    ],
)
def test_a_variable_counts_that_other_code_looks_up(source, monkeypatch):
    def digests(key, port):
        monkeypatch.setenv("OPENAI_API_KEY", key)
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}")
        return named(source)

    pytest.importorskip("openai")
    assert digests("a", 1) == digests("b", 1) != digests("b", 2)


@pytest.mark.parametrize(
    ("module", "call"),
    [
        ("openai", "OpenAI(base_url=URL, api_key=KEY)"),
        ("openai", "AsyncOpenAI(base_url=URL, api_key=KEY).chat.completions.create"),
        ("anthropic", "Anthropic(base_url=URL, api_key=KEY)"),
        ("ollama", "Client(URL, headers={'k': KEY})"),
        ("google.genai", "Client(api_key=KEY, http_options={'base_url': URL})"),
        ("langchain_openai", "ChatOpenAI(base_url=URL, api_key=KEY, model='m')"),
    ],
)
def test_a_client_is_its_type_and_address(module, call):
    pytest.importorskip(module)

    def digests(port, key):
        made = call.replace("URL", f"'http://127.0.0.1:{port}'").replace("KEY", repr(key))
        return named(f"import {module}\nx = {module}.{made}{READS_X}")

    assert digests(1, "a") == digests(1, "b") != digests(2, "b")
    assert not digests(1, "a")["x"].is_doubtful


@pytest.mark.parametrize("value", ["[threading.Lock()]", "Day(2020, 1, 1)"])
def test_what_cannot_be_compared_is_doubtful(value):
    classes = "import datetime, threading\nclass Day(datetime.date): ...\n"
    digests = named(f"{classes}x, y = {value}, 1\ndef ask(): return x, y")
    assert [name for name, digest in digests.items() if digest.is_doubtful] == ["x"]


def test_a_row_is_its_values_unless_the_function_reads_its_label():
    pandas = pytest.importorskip("pandas")
    rows = [pandas.Series({"api_key": key}, name=label) for key, label in ("a1", "a2", "b1")]
    fingerprints = Fingerprints()
    first, moved, other = map(fingerprints.of_argument, rows)
    assert first == moved != other
    fingerprints.of_function(lambda row: row.name)
    assert fingerprints.of_argument(rows[0]) != fingerprints.of_argument(rows[1])


def test_every_field_of_an_item_counts():
    items = [{"user": {"access_key": key}} for key in "ab"]
    fingerprints = Fingerprints()
    assert len({fingerprints.of(item) for item in items}) == 1
    assert len({fingerprints.of_argument(item, is_item=True) for item in items}) == 2


def test_the_id_that_a_library_gives_a_message_does_not_count():
    pytest.importorskip("langchain_core")
    message = (
        "import uuid, langchain_core.messages as m\nx = m.AIMessage('§', id=str(uuid.uuid4()))"
    )
    first, again, edited = variants(message + READS_X, "a", "b")
    assert first == again != edited
