"""The lab's model with a fourth group of heads, all zeros. It answers the same, and its heads divide between two nodes.

SGLang cannot put a Llama whose embeddings are tied in a pipeline, as vLLM does with the original.
"""

import json
import shutil
from pathlib import Path

from . import downloads

NAME = "SmolLM2-even-heads"


def _padded(name: str, shape: list[int], content: bytes) -> tuple[list[int], bytes]:
    if name.endswith(("q_proj.weight", "k_proj.weight", "v_proj.weight")):
        return [shape[0] * 4 // 3, shape[1]], content + bytes(len(content) // 3)
    if name.endswith("o_proj.weight"):
        width = len(content) // shape[0]
        rows = (content[start : start + width] + bytes(width // 3) for start in range(0, len(content), width))
        return [shape[0], shape[1] * 4 // 3], b"".join(rows)
    return shape, content


def _pad_weights(path: Path) -> None:
    whole = path.read_bytes()
    start = 8 + int.from_bytes(whole[:8], "little")
    header, body = json.loads(whole[8:start]), bytearray()
    for name, tensor in (entry for entry in header.items() if entry[0] != "__metadata__"):
        first, end = tensor["data_offsets"]
        tensor["shape"], content = _padded(name, tensor["shape"], whole[start + first : start + end])
        tensor["data_offsets"] = [len(body), len(body) + len(content)]
        body += content
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(len(text).to_bytes(8, "little") + text + body)


def make() -> str:
    """Returns its path on a node."""
    if not (folder := downloads.FOLDER / "models" / NAME).exists():
        scratch = folder.with_suffix(".partial")
        shutil.copytree(folder.with_name(downloads.MODEL.partition("/")[2]), scratch, dirs_exist_ok=True)
        _pad_weights(scratch / "model.safetensors")
        config = json.loads((scratch / "config.json").read_text())
        heads = {"head_dim": 64, "num_attention_heads": 12, "num_key_value_heads": 4}
        (scratch / "config.json").write_text(json.dumps(config | heads))
        scratch.rename(folder)
    return f"/srv/lab/models/{NAME}"
