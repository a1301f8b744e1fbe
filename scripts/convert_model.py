"""Writes SmolLM2 (Apache-2.0) as a GGUF file, for the llama.cpp server of `make test-live`.

    python scripts/convert_model.py build/live/model.gguf

llama.cpp's own converter needs torch, which is many times the size of the model.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from safetensors import deserialize

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TYPES = gguf.GGMLQuantizationType

# The writer's method for each setting in config.json.
SETTINGS = {
    "hidden_size": "add_embedding_length",
    "intermediate_size": "add_feed_forward_length",
    "max_position_embeddings": "add_context_length",
    "num_attention_heads": "add_head_count",
    "num_hidden_layers": "add_block_count",
    "num_key_value_heads": "add_head_count_kv",
    "rms_norm_eps": "add_layer_norm_rms_eps",
    "rope_theta": "add_rope_freq_base",
}


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    texts = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(texts)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([texts[number] for number in range(len(texts))])
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def rotary_order(rows: int, head_size: int) -> np.ndarray:
    """transformers pairs a head's row i with row i + half, and llama.cpp pairs neighbours."""
    head, row = np.divmod(np.arange(rows), head_size)
    return head * head_size + row // 2 + row % 2 * (head_size // 2)


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict[str, int]) -> None:
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in sorted(deserialize((folder / "model.safetensors").read_bytes())):
        stored = np.frombuffer(tensor["data"], np.uint8)
        weights = gguf.dequantize(stored, TYPES[tensor["dtype"]]).reshape(tensor["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = weights[rotary_order(len(weights), head_size)]
        kind = TYPES.F32 if weights.ndim == 1 else TYPES.Q8_0
        target = f"{names[name.removesuffix('.weight')]}.weight"
        writer.add_tensor(target, gguf.quantize(weights, kind), raw_dtype=kind)


def convert(target: Path) -> None:
    folder = Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"]))
    config = json.loads((folder / "config.json").read_bytes())
    draft = target.with_suffix(".part")  # so that `make` never takes half a file for a whole one
    draft.parent.mkdir(parents=True, exist_ok=True)
    writer = gguf.GGUFWriter(draft, "llama")
    for setting, method in SETTINGS.items():
        getattr(writer, method)(config[setting])
    add_tokenizer(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    draft.replace(target)


if __name__ == "__main__":
    convert(Path(sys.argv[1]))
