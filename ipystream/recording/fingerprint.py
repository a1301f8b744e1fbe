"""Digests of what a request is made of, which are the same in another kernel or another Python.

The user's own functions, classes and objects are followed to the end. A library's object is
followed a few steps, and counts as doubtful: what matters in it may lie deeper. Nothing is sampled
or pickled, as a sample misses edits, and pickles differ for equal values.
"""

from __future__ import annotations

import inspect
import os
import re
import sys
import types
import typing
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import MISSING, is_dataclass
from enum import Enum
from functools import cached_property, partial, partialmethod
from hashlib import sha256
from operator import attrgetter
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ipystream.recording.function_code import FunctionCode, function_code, is_credential

_LIBRARY_STEPS = 4
_SCALARS = (str, bytes, bool, int, float, complex, type(None), range, type(...))
_BUILTINS: tuple[type, ...] = (list, tuple, dict, set, frozenset, deque, int, float, str, bytes)
# The standard library's values that their text says all about, and those that are bags of fields.
_MODULES_OF_TEXTS = ("datetime", "decimal", "fractions", "pathlib", "uuid", "zoneinfo", "ipaddress")
_MODULES_OF_FIELDS = ("types", "argparse", "string", "collections")
# Where each package's clients, and their resources such as `client.chat`, keep the address.
_ADDRESSES = {
    **dict.fromkeys(("openai", "anthropic", "groq", "ollama"), ("base_url", "_client.base_url")),
    **dict.fromkeys(("httpx", "httpx2"), ("base_url",)),
    "google": ("_api_client._http_options.base_url",),
    "cohere": ("_client_wrapper._base_url",),
    "mistralai": ("sdk_configuration.server_url",),
    "botocore": ("meta.endpoint_url",),
    "huggingface_hub": ("model",),
}
# A client that is made inside the function takes its address from such a variable.
_ADDRESS_VARIABLE = r"(?i)(?:\w+_)?{}_(?:\w+_)?(?:base_url|api_base|host|endpoint)"
# Data that its class keeps out of its attributes, by the class's package and name.
_CONTENTS: dict[str, Callable[[Any], object]] = {
    "_io.BytesIO": lambda file: file.getvalue(),
    "_io.StringIO": lambda file: file.getvalue(),
    "PIL.Image": lambda image: [image.mode, image.size, image.getpalette(), image.tobytes()],
    "polars.DataFrame": lambda frame: frame.get_columns(),
    "polars.Series": lambda series: [series.name, series.to_list()],
    "xml.Element": lambda node: [node.tag, node.attrib, node.text, node.tail, *node],
}
# Libraries make these up anew in each kernel.
_RANDOM_ID = re.compile(r"[a-z_]{0,8}[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_ADDED_TO_CLASSES = re.compile(r"__|_abc_|_.*_$|model_(?:computed_)?fields$")
_FIELD_SETTINGS = (
    "annotation default_factory alias validation_alias title description examples metadata"
    " json_schema_extra"
)
_CLIENT_SETTINGS = ("provider", "_api_version")


class Digest(NamedTuple):
    hex: str
    is_doubtful: bool = False
    """Some of the value could not be compared."""


def combined(kind: str, parts: Iterable[Digest] = (), *, is_doubtful: bool = False) -> Digest:
    digest = sha256(kind.encode("utf-8", "backslashreplace") + b"\0")
    for part in parts:
        digest.update(part.hex.encode())
        is_doubtful |= part.is_doubtful
    return Digest(digest.hexdigest()[:32], is_doubtful)


class Fingerprints:
    """Remembers each object's digest, so use one only for requests that are made together."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, int, bool], tuple[object, Digest]] = {}
        self._codes: dict[int, tuple[types.CodeType, FunctionCode]] = {}
        self._open: list[int] = []  # the objects that the present one is inside
        self._has_cycle = self._is_in_item = False
        self._words: set[str] = set()

    def of_function(self, function: object) -> dict[str, Digest]:
        """Return the function and each value that it reads by name, through the user's others."""
        named: dict[str, Digest] = {}
        pending = deque([(getattr(function, "__name__", "the function"), function)])
        seen: dict[int, int] = {}  # each function's place in the order
        texts: set[str] = set()
        while pending:
            name, value = pending.popleft()
            if not _is_users_function(value):
                digest = self.of(value)
                texts.update([value] if isinstance(value, str) else ())
            elif id(value) in seen:
                digest = combined(f"function {seen[id(value)]}")
            else:
                seen[id(value)] = len(seen)
                code = self._code_of(value)
                texts |= code.words
                digest = combined(code.text, [self._signature(value)])
                pending += sorted(_variables(value, code), key=lambda each: each[0])
            name = "the lambda" if name == "<lambda>" else name
            named[name] = combined("", [named[name], digest]) if name in named else digest
        # One function may name the variable that another looks up.
        for name in sorted(texts & os.environ.keys()) if texts & {"environ", "getenv"} else ():
            if not is_credential(name, os.environ[name]):
                named[f"${name}"] = self.of(os.environ[name])
        return named

    def of_argument(self, value: object, *, is_item: bool = False) -> Digest:
        """Digest an argument. A field such as `api_key` is data here, in an item at any depth."""
        if _is_a(value, "pandas", "Series"):  # a row, whose label changes when rows are reordered
            row: Any = value
            label = row.name if "name" in self._words else None
            value = label, row.index.tolist(), row.tolist()
        self._is_in_item = is_item
        digest = self.of(list(value.items()) if type(value) is dict else value)
        self._is_in_item = False
        return digest

    def of(self, value: object, steps: int = 0) -> Digest:
        """`steps` counts the library objects that the value is inside."""
        if steps and type(value) is str and _RANDOM_ID.fullmatch(value):
            return combined("an id", is_doubtful=True)
        if type(value) in _SCALARS:
            return combined(ascii(value))
        if id(value) in self._open:
            self._has_cycle = True
            return combined(f"cycle of {len(self._open) - self._open.index(id(value))}")
        if (place := (id(value), steps, self._is_in_item)) in self._known:
            return self._known[place][1]
        known = len(self._known)
        self._open.append(id(value))
        try:
            digest = self._of_data(value, steps) or self._of_code(value, steps)
            digest = digest or self._of_object(value, steps)
        except Exception:  # too deep, changed by another thread, or with a failing property
            digest = combined(_name(type(value)), is_doubtful=True)
        self._open.pop()
        if self._has_cycle and not self._open:
            # The digest of a part of a cycle leaves the rest out, so it is of no use elsewhere.
            self._has_cycle = False
            while len(self._known) > known:
                self._known.popitem()
        self._known[place] = value, digest  # kept alive, so that its id stays its own
        return digest

    def _all(self, kind: str, values: Iterable[object], steps: int = 0) -> Digest:
        return combined(kind, [self.of(value, steps) for value in values])

    def _named(self, kind: str, items: Iterable[tuple[Any, object]], steps: int = 0) -> Digest:
        kept = (item for item in items if self._is_in_item or not is_credential(*item))
        return self._all(kind, (each for item in kept for each in item), steps)

    def _of_data(self, value: Any, steps: int) -> Digest | None:
        kind = type(value)
        if _is_users(kind) and not _is_a(value, "pydantic", "BaseModel"):
            return None
        if isinstance(value, Mapping) and value is not os.environ:
            default = [("", value.default_factory)] if isinstance(value, defaultdict) else []
            return self._named("mapping", [*default, *value.items()], steps)
        if isinstance(value, list | tuple | deque | bytearray):
            return self._all(kind.__name__, [*getattr(kind, "_fields", ()), *value], steps)
        if isinstance(value, set | frozenset):
            return combined("set", sorted(self.of(each, steps) for each in value))
        if _is_a(value, "pydantic", "BaseModel"):
            private = value.__pydantic_private__ if _is_users(kind) else None
            fields = vars(value) | (value.model_extra or {}) | (private or {})
            if kind.__module__.startswith("langchain_core.messages"):
                fields.pop("id", None)  # LangGraph makes one up for each message
            return self._named("model", [("", kind), *fields.items()], steps)
        if content := next(filter(None, (_CONTENTS.get(_name(k)) for k in kind.__mro__)), None):
            return self._all(_name(kind), [content(value)], steps)
        if isinstance(value, re.Pattern):
            return self._all("pattern", [value.pattern, value.flags])
        if _package(kind) in _MODULES_OF_TEXTS:
            return combined(f"{_package(kind)} {value}")
        return self._of_array(value) if _package(kind) in ("numpy", "pandas") else None

    def _of_array(self, value: Any) -> Digest | None:
        """Values count and types do not, as each version of pandas picks other types for them."""
        if _is_a(value, "pandas", "DataFrame"):
            return self._all("table", [value.index, *(column for _, column in value.items())])
        if _is_a(value, "pandas", "Series"):
            categories = getattr(value.dtype, "categories", None)
            parts = [value.name, value.index, value.tolist(), categories]
            # A table's `attrs` count here too, as each of its columns has them.
            return self._all("series", [*parts, value.attrs] if value.attrs else parts)
        if _is_a(value, "pandas", "Index"):
            return self._all("index", [list(value.names), value.tolist()])
        if _is_a(value, "numpy", "ndarray") and value.dtype.kind in "biufcmM":
            return combined(f"{value.dtype.str}{value.shape}{sha256(value.tobytes()).hexdigest()}")
        if hasattr(value, "tolist"):
            return self.of(value.tolist())
        is_scalar = _package(type(value)) == "pandas" and sys.modules["pandas"].api.types.is_scalar
        return combined(str(value)) if is_scalar and is_scalar(value) else None

    def _of_code(self, value: Any, steps: int) -> Digest | None:
        if _is_users_function(value):
            return combined("function", self.of_function(value).values())
        if isinstance(value, partial | partialmethod):
            keywords = sorted(value.keywords.items())
            return self._named("partial", [*enumerate([value.func, *value.args]), *keywords], steps)
        if inspect.isroutine(value) and hasattr(value, "__self__"):
            function = getattr(value, "__func__", None)
            method = function if _is_users_function(function) else value.__name__
            return self._all("method", [method, value.__self__], steps)
        if isinstance(value, types.FunctionType):  # a library's, which may wrap one of the user's
            inside = _closure(value).values() if steps < _LIBRARY_STEPS else ()
            return self._all(_name(value), inside, steps + 1)
        if origin := typing.get_origin(value):
            form = "Union" if origin is types.UnionType else origin.__name__
            return self._all(form, typing.get_args(value))
        if isinstance(value, type):
            # A class that is not in its module was made at run time, as by `create_model`.
            is_made = not hasattr(sys.modules.get(value.__module__), value.__name__)
            members = _members(value) if _is_users(value) or (is_made and _fields(value)) else ()
            return self._named(value.__name__ if members else _name(value), members)
        if isinstance(value, types.ModuleType):
            return combined(value.__name__, is_doubtful=_is_users(value))
        return None

    def _of_object(self, value: Any, steps: int) -> Digest:
        kind = type(value)
        state = dict(_attributes(value))
        if isinstance(value, Enum):
            return self._all("member", [kind, value.name])
        if _is_a(value, "pydantic", "SecretStr"):
            return combined("secret")
        if _is_users(kind):
            base = next(each for each in kind.__mro__ if not _is_users(each))
            content = next((each(value) for each in _BUILTINS if isinstance(value, each)), None)
            digest = self._named("object", [("", kind), ("", content), *state.items()], steps)
            # Any other base, such as an array, may keep data outside its attributes.
            is_open = base is object or _package(base) in ("abc", "typing", *_MODULES_OF_FIELDS)
            return digest if is_open or content is not None else digest._replace(is_doubtful=True)
        if (address := _address(value)) is not None:
            return self._all(_name(kind), [address, *map(state.get, _CLIENT_SETTINGS)])
        if wrapped := state.get("__wrapped__"):
            return self.of(wrapped, steps)
        is_plain = is_dataclass(kind) or (_package(kind) in _MODULES_OF_FIELDS and bool(state))
        if not (is_plain or (state and _package(kind) not in sys.stdlib_module_names)):
            # Such as a lock, an open file or `str.upper`. Memory addresses differ in each run.
            state = {} if "0x" in (text := repr(value)) else {"": text}
        elif steps >= _LIBRARY_STEPS:
            state, is_plain = {}, False
        digest = self._named(_name(kind), state.items(), steps + 1)
        return digest if is_plain else digest._replace(is_doubtful=True)

    def _code_of(self, function: types.FunctionType) -> FunctionCode:
        code = function.__code__
        if id(code) not in self._codes:
            self._codes[id(code)] = code, function_code(code)
            self._words |= self._codes[id(code)][1].words
        return self._codes[id(code)][1]

    def _signature(self, function: types.FunctionType) -> Digest:
        """Digest the defaults' values, and the name, docstring and types that describe a tool."""
        names = function.__code__.co_varnames[: function.__code__.co_argcount]
        defaults = zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)
        keywords = (function.__kwdefaults__ or {}).items()
        words = "", [function.__name__, inspect.cleandoc(function.__doc__ or "")]
        return self._named("", [*defaults, *keywords, *_annotations(function).items(), words])


def _variables(function: types.FunctionType, code: FunctionCode) -> Iterator[tuple[str, object]]:
    """Yield what a function reads from outside itself, with the name that it goes by."""
    scope, read = function.__globals__ | _closure(function), set(code.read)
    texts = code.words | {text for text in map(scope.get, read) if isinstance(text, str)}
    if code.words & {"globals", "eval", "query"}:  # these look up names that are in a text
        read.update(re.findall(r"(?:[@{]|%\()(\w+)", " ".join(texts)))
        read.update(texts if code.words & {"globals", "eval"} else ())
    for name in read | code.added_to:
        if name in scope and (name in read or not isinstance(scope[name], _BUILTINS)):
            yield from _used_parts(name, scope[name], code.words)
    for name, value in vars(function).items():
        if isinstance(value, str | float):  # a setting; an int or a list there usually counts calls
            yield from _used_parts(f"{function.__name__}.{name}", value, frozenset())
    for name in code.words - code.read:  # it may be imported inside the function
        if name != "__main__" and (module := sys.modules.get(name)) and _is_users(module):
            yield from _used_parts(name, module, code.words)
        yield from _default_addresses(name)


def _used_parts(name: str, value: object, words: frozenset[str]) -> Iterator[tuple[str, object]]:
    """Of one of the user's modules, only the attributes that the function names are used."""
    used = isinstance(value, types.ModuleType) and _is_users(value) and words & vars(value).keys()
    for word in used or ():
        yield from _used_parts(f"{name}.{word}", vars(value)[word], words - {word})
    if not (used or value is os.environ or is_credential(name.rpartition(".")[2], value)):
        yield name, value
    if isinstance(value, type | types.ModuleType):
        yield from _default_addresses(_package(value))


def _default_addresses(package: str) -> Iterator[tuple[str, object]]:
    """Yield the settings that give the package's clients their address, if they are given none."""
    if (package := package.removeprefix("langchain_")) in _ADDRESSES:
        for name, value in os.environ.items():
            if re.fullmatch(_ADDRESS_VARIABLE.format(package), name):
                yield f"${name}", _without_key(value)
        if address := getattr(sys.modules.get(package), "base_url", None):
            yield f"{package}.base_url", _without_key(address)


def _closure(function: types.FunctionType) -> dict[str, object]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            values[name] = cell.cell_contents
    return values


def _members(kind: Any) -> list[tuple[str, object]]:
    """Return what the user wrote in a class, and not what Python or a library added to it."""
    members: list[tuple[str, object]] = [("", kind.__bases__), *_annotations(kind).items()]
    is_generated = is_dataclass(kind) or issubclass(kind, tuple)
    for name, member in vars(kind).items():
        for value in _held_by(member):
            if _is_users_function(function := getattr(value, "__wrapped__", value)):
                is_written = not (is_generated and function.__code__.co_filename == "<string>")
            else:
                is_bound = isinstance(value, partial | partialmethod | types.MethodType)
                is_added = _ADDED_TO_CLASSES.match(name) or issubclass(kind, Enum)
                is_written = not is_added and (is_bound or not hasattr(value, "__get__"))
            if is_written:
                members.append((name, value))
    doc = inspect.cleandoc(vars(kind).get("__doc__") or "")
    if doc and not doc.startswith((f"{kind.__name__}(", "An enumeration.")):
        members.append(("", doc))
    if issubclass(kind, Enum):
        members += [(each.name, each.value) for each in kind]
    for name, field in _fields(kind).items():
        settings = [getattr(field, setting, None) for setting in _FIELD_SETTINGS.split()]
        members.append(("", [name, *(each for each in settings if not _is_unset(each))]))
        if not _is_unset(field.default):  # under its name, as it may be a key
            members.append((name, field.default))
    return [*members, ("", getattr(kind, "__optional_keys__", None))]


def _held_by(member: Any) -> list[Any]:
    if isinstance(member, property):
        return [member.fget, member.fset]
    if isinstance(member, cached_property):
        return [member.func]
    return [member.__func__ if isinstance(member, staticmethod | classmethod) else member]


def _fields(kind: type) -> dict[str, Any]:
    return {**getattr(kind, "__dataclass_fields__", {}), **getattr(kind, "model_fields", {})}


def _is_unset(setting: object) -> bool:
    is_undefined = type(setting).__name__.startswith("PydanticUndef")
    return is_undefined or setting is None or setting is MISSING


def _annotations(owner: Any) -> dict[str, Any]:
    """One that is written as text may name a type that is not defined."""
    for evaluates in (True, False):
        with suppress(Exception):
            return inspect.get_annotations(owner, eval_str=evaluates)
    return {}


def _attributes(value: object) -> Iterator[tuple[str, object]]:
    """Yield an object's state, without what it works out and keeps once it has been used."""
    kind = type(value)
    slots = inspect.getmembers(kind, inspect.ismemberdescriptor)
    state = {name: getattr(value, name, None) for name, _ in slots if not name.startswith("__")}
    for name, each in sorted({**state, **getattr(value, "__dict__", {})}.items()):
        if not isinstance(getattr(kind, name, None), cached_property):
            yield name, each


def _address(client: object) -> str | None:
    """Return where a client sends its requests."""
    for path in _ADDRESSES.get(_package(type(client)), ()):
        with suppress(AttributeError):
            return _without_key(attrgetter(path)(client))
    return None


def _without_key(address: object) -> str:
    url = urlsplit(str(address))
    return url.netloc.rpartition("@")[2] + url.path.rstrip("/")


def _is_users_function(value: object) -> typing.TypeGuard[types.FunctionType]:
    return isinstance(value, types.FunctionType) and _is_users_module(
        value.__globals__.get("__name__"), value.__globals__.get("__file__")
    )


def _is_users(value: type | types.ModuleType) -> bool:
    name = value.__module__ if isinstance(value, type) else value.__name__
    module = sys.modules.get(name)
    place = getattr(module, "__file__", None) or str(getattr(module, "__path__", ""))
    return _is_users_module(name, place)


def _is_users_module(name: str | None, path: str | None) -> bool:
    package = (name or "").partition(".")[0]
    is_installed = re.search(r"[\\/](?:site|dist)-packages[\\/]", path or "")
    is_library = is_installed or package in sys.stdlib_module_names or package == "ipystream"
    return name == "__main__" or not is_library


def _is_a(value: object, package: str, name: str) -> bool:
    """Test for a library's class without importing the library."""
    return package in sys.modules and isinstance(value, getattr(sys.modules[package], name))


def _package(value: Any) -> str:
    module = value.__name__ if isinstance(value, types.ModuleType) else value.__module__
    return str(module).partition(".")[0]


def _name(value: Any) -> str:
    """A library moves its classes between modules, so only its package counts."""
    return f"{_package(value)}.{value.__qualname__}"
