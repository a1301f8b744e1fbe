"""Stream language-model output into Jupyter, with no broken frame.

Only the names in `__all__` are public. Each is imported when it is first used.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ipystream.display import StreamDisplay, display_stream, last_result, render
    from ipystream.display.compare import compare, display_map
    from ipystream.display.loops import frames, watch
    from ipystream.display.running import Running
    from ipystream.display.scrubber import scrub
    from ipystream.formats.json import format_json_safely
    from ipystream.formats.markdown.flush import find_safe_flush_point
    from ipystream.formats.xml import StreamingXMLRepair
    from ipystream.model.errors import LimitError, ProviderError
    from ipystream.model.events import (
        Citation,
        Finish,
        Image,
        Reasoning,
        Text,
        Token,
        ToolCall,
        ToolResult,
        Usage,
    )
    from ipystream.pipeline.redact import redact
    from ipystream.recording import record, replay
    from ipystream.recording.cache import Cache
    from ipystream.stream.result import Result
    from ipystream.stream.stream import Renderer
    from ipystream.views.widget import StreamWidget

__all__ = [
    "Cache",
    "Citation",
    "Finish",
    "Image",
    "LimitError",
    "ProviderError",
    "Reasoning",
    "Renderer",
    "Result",
    "Running",
    "StreamDisplay",
    "StreamWidget",
    "StreamingXMLRepair",
    "Text",
    "Token",
    "ToolCall",
    "ToolResult",
    "Usage",
    "compare",
    "display_map",
    "display_stream",
    "find_safe_flush_point",
    "format_json_safely",
    "frames",
    "last_result",
    "record",
    "redact",
    "render",
    "replay",
    "scrub",
    "watch",
]

_HOMES = {
    "Cache": "recording.cache",
    "Citation": "model.events",
    "Finish": "model.events",
    "Image": "model.events",
    "LimitError": "model.errors",
    "ProviderError": "model.errors",
    "Reasoning": "model.events",
    "Renderer": "stream.stream",
    "Result": "stream.result",
    "Running": "display.running",
    "StreamDisplay": "display",
    "StreamWidget": "views.widget",
    "StreamingXMLRepair": "formats.xml",
    "Text": "model.events",
    "Token": "model.events",
    "ToolCall": "model.events",
    "ToolResult": "model.events",
    "Usage": "model.events",
    "compare": "display.compare",
    "display_map": "display.compare",
    "display_stream": "display",
    "find_safe_flush_point": "formats.markdown.flush",
    "format_json_safely": "formats.json",
    "frames": "display.loops",
    "last_result": "display",
    "record": "recording",
    "redact": "pipeline.redact",
    "render": "display",
    "replay": "recording",
    "scrub": "display.scrubber",
    "watch": "display.loops",
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'ipystream' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"ipystream.{_HOMES[name]}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: InteractiveShell) -> None:
    """Register `%%stream`. IPython calls this for `%load_ext ipystream`."""
    from ipystream.magic import register

    register(shell)
