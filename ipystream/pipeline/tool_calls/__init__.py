"""Finds the tool calls that a model writes into its answer, when no server has parsed them."""

from ipystream.pipeline.tool_calls.detector import ToolCallDetector
from ipystream.pipeline.tool_calls.scanner import CallSource

__all__ = ["CallSource", "ToolCallDetector"]
