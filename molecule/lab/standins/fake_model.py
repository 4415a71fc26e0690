#!/usr/bin/python3
"""Makes a model of random bytes, with true safetensors headers, as a repository of the stand-in Hub.

Usage: fake_model.py REPOSITORY SHARDS BYTES_EACH [SEED]    It prints the commit.
"""

import hashlib
import json
import random
import sys
from pathlib import Path

CONFIG = {
    "model_type": "llama",
    "hidden_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 4096,
}


def write_shard(path: Path, size: int, seed: str) -> None:
    header = json.dumps({"weight": {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}}).encode()
    generator = random.Random(seed)
    with path.open("wb") as stream:
        stream.write(len(header).to_bytes(8, "little") + header)
        for start in range(0, size, 2**20):
            stream.write(generator.randbytes(min(2**20, size - start)))


def make(repository: Path, shards: int, size: int, seed: str = "") -> Path:
    """Another seed makes a later commit, in which only the last shard differs."""
    folder = repository / hashlib.sha1(f"{repository.name} {seed}".encode()).hexdigest()
    (folder / "original").mkdir(parents=True, exist_ok=True)
    names = [f"model-{number:05}-of-{shards:05}.safetensors" for number in range(1, shards + 1)]
    for name in names:
        write_shard(folder / name, size, repository.name + name + seed * (name == names[-1]))
    for duplicate in ("original/model.safetensors", "pytorch_model.bin"):
        write_shard(folder / duplicate, 2**20, duplicate)
    index = {"metadata": {"total_size": shards * size}, "weight_map": {name: name for name in names}}
    for name, content in (("model.safetensors.index.json", index), ("config.json", CONFIG), ("tokenizer.json", {})):
        (folder / name).write_text(json.dumps(content))
    (repository / "main").write_text(folder.name)
    return folder


if __name__ == "__main__":
    print(make(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), *sys.argv[4:]).name)
