"""The tokens that models put around their calls."""

import re
from collections.abc import Iterable

# Each opener, with its closer if it has one.
WRAPPERS = {
    "<tool_call>": "</tool_call>",  # Hermes, Qwen, GLM, Granite 4
    "<tool_calls>": "</tool_calls>",  # Jamba, Hunyuan, MiniMax-M1
    "<function_call>": "</function_call>",  # Granite 20B
    "<function_calls>": "</function_calls>",  # Claude, Olmo 3
    "<TOOLCALL>": "</TOOLCALL>",  # Nemotron
    "<tool_calls:opensource>": "</tool_calls:opensource>",  # Hunyuan 3
    "<tool_call:opensource>": "</tool_call:opensource>",
    "<longcat_tool_call>": "</longcat_tool_call>",
    "<seed:tool_call>": "</seed:tool_call>",
    "<minimax:tool_call>": "</minimax:tool_call>",
    "[TOOL_CALLS]": "",  # Mistral
    "<|python_tag|>": "",  # Llama 3
    "<|python_start|>": "<|python_end|>",  # Llama 4
    "<|tool_call|>": "<|/tool_call|>",  # Granite 3, Phi-4
    "<|tool_call_start|>": "<|tool_call_end|>",  # LFM2
    "<|START_ACTION|>": "<|END_ACTION|>",  # Cohere
    "<|action_start|>": "<|action_end|>",  # InternLM
    "<|tools_prefix|>": "<|tools_suffix|>",  # Apertus
    "<|tool_call>": "<tool_call|>",  # Gemma 4
    "<start_function_call>": "<end_function_call>",  # FunctionGemma
    "<|tool_calls_section_begin|>": "<|tool_calls_section_end|>",  # Kimi K2
    "<|tool_call_begin|>": "<|tool_call_end|>",
    "<|open|>tools<|sep|>": "<|close|>tools<|sep|>",  # Kimi K3
    "<｜tool▁calls▁begin｜>": "<｜tool▁calls▁end｜>",  # DeepSeek V3
    "<｜tool▁call▁begin｜>": "<｜tool▁call▁end｜>",
    "<｜DSML｜function_calls>": "</｜DSML｜function_calls>",  # DeepSeek V3.2
    "<｜DSML｜tool_calls>": "</｜DSML｜tool_calls>",  # DeepSeek V4
    "<｜DSML｜ calls>": "</｜DSML｜ calls>",
    "<｜tool_calls_begin｜>": "<｜tool_calls_end｜>",  # Step 3
    "<｜tool_call_begin｜>": "<｜tool_call_end｜>",
}


def _any_of(tokens: Iterable[str]) -> str:
    return f"(?:{'|'.join(re.escape(token) for token in tokens if token)})"


SPACE = r"\s{0,200}"
OPENER = _any_of(WRAPPERS)
CLOSER = _any_of([*WRAPPERS.values(), "</function>"])
