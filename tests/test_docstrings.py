"""What `?` shows explains every public name, and each of its arguments."""

import inspect
import re

import pytest

import ipystream
from ipystream.display.compare import Comparison, Mapped
from ipystream.display.loops import Frames, Watch
from ipystream.display.scrubber import Scrubber
from ipystream.magic import StreamMagics
from ipystream.model.annotations import Repair
from ipystream.model.frame import Metrics
from ipystream.model.options import OptionArguments
from ipystream.recording.player import Replay, shipped_names

# Users are handed these and never make one, so their constructors need no explaining.
HANDED_OUT = [
    *(Comparison, Frames, Mapped, Replay, Scrubber, Watch),
    *(ipystream.LimitError, ipystream.ProviderError, ipystream.Result, ipystream.Running),
]
PUBLIC = [getattr(ipystream, name) for name in ipystream.__all__]


def own_members(owner):
    """Yield the public methods and properties, but for those inherited from other packages."""
    for base in owner.__mro__ if inspect.isclass(owner) else ():
        if base.__module__.startswith("ipystream."):
            for name, member in vars(base).items():
                is_code = inspect.isfunction(member) or isinstance(member, property)
                if is_code and not name.startswith("_"):
                    yield f"{owner.__name__}.{name}", member


def cases():
    things = {}
    for thing in [*PUBLIC, *HANDED_OUT, Metrics, Repair]:
        things |= {thing.__name__: thing, **dict(own_members(thing))}
    return [pytest.param(thing, id=name) for name, thing in things.items()]


def arguments_of(thing):
    if isinstance(thing, property) or thing in HANDED_OUT:
        return []
    function = thing.__init__ if inspect.isclass(thing) else thing
    names = [name for name in inspect.signature(function).parameters if name != "self"]
    if thing is ipystream.display_stream:  # the others refer to it for their `**options`
        names[names.index("options") :] = OptionArguments.__annotations__
    return names


def unexplained(names, docstring):
    """Return the names that neither start a row of the docstring nor stand in backticks."""
    return [name for name in names if not re.search(rf"(?m)^ *{name}  +\S|`{name}`", docstring)]


@pytest.mark.parametrize("thing", cases())
def test_a_docstring_explains_each_argument(thing):
    docstring = inspect.getdoc(thing)

    assert docstring
    assert unexplained(arguments_of(thing), docstring) == []


def test_result_lists_its_attributes():
    names = {name.removeprefix("Result.") for name, _ in own_members(ipystream.Result)}

    assert names <= set(re.findall(r"\w+", ipystream.Result.__doc__))


def test_replay_lists_the_shipped_recordings():
    assert sorted(set(re.findall(r'"(\w+)"', ipystream.replay.__doc__))) == shipped_names()


def test_the_magic_explains_its_arguments():
    docstring = StreamMagics.stream.__doc__

    assert "Run the cell" in docstring
    assert re.search(r"format +auto, markdown", docstring)
    assert re.search(r"--output NAME\s+Bind", docstring)
