"""Stand-ins for trtllm-serve, trtllm-llmapi-launch, trtllm-build and convert_checkpoint.py. mpirun is real."""

import argparse
import json
import os
import sys
from pathlib import Path

import yaml

from . import api, common

LIMITS = "max_batch_size max_seq_len max_num_tokens"
OPTIONS = {
    "print_iter_log",
    "cuda_graph_config",
    "disable_overlap_scheduler",
    "kv_cache_config",
    "enable_chunked_prefill",
}


def _arguments(texts: str, numbers: str, *positional: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for name in (*positional, *(f"--{text}" for text in texts.split())):
        parser.add_argument(name)
    for name in numbers.split():
        parser.add_argument(f"--{name}", type=int, default=1)
    # Like click, it refuses an unknown flag before it gives help.
    options = parser.parse_args([word for word in sys.argv[1:] if word != "--help"])
    if "--help" in sys.argv:
        parser.exit()
    return options


def _serve() -> None:
    options = _arguments("host backend tokenizer extra_llm_api_options", f"port tp_size pp_size {LIMITS}", "model")
    given = yaml.safe_load(Path(options.extra_llm_api_options).read_text())
    ranks = int(os.environ.get("OMPI_COMM_WORLD_SIZE", "1"))
    common.require(given.keys() <= OPTIONS, "LLM got an invalid argument")
    common.require(given["kv_cache_config"].get("max_tokens"), "it would take most of the free memory")
    common.require(options.tp_size * options.pp_size == ranks, f"mpirun has started {ranks} ranks")
    common.require((options.backend == "tensorrt") == Path(options.model, "rank0.engine").exists(), "wrong backend")
    common.load(options.tokenizer or options.model)
    api.serve(options.host, options.port, Path(options.model).name, "chat")


def _launch() -> None:
    common.start_nccl()
    if os.environ["OMPI_COMM_WORLD_RANK"] != "0":
        common.wait_for_ever()
    # The real one splits its arguments again too.
    words = " ".join(sys.argv[1:]).split()
    os.execvp(words[0], words)


def _convert() -> None:
    options = _arguments("model_dir output_dir", "tp_size pp_size")
    common.require(Path(options.model_dir, "config.json").exists(), "no model")
    Path(options.output_dir).mkdir()
    Path(options.output_dir, "config.json").write_text(json.dumps({"ranks": options.tp_size * options.pp_size}))


def _build() -> None:
    options = _arguments("checkpoint_dir output_dir", LIMITS)
    config = Path(options.checkpoint_dir, "config.json").read_text()
    Path(options.output_dir, "config.json").write_text(config)
    for rank in range(json.loads(config)["ranks"]):
        # As with real ones, no two builds are alike.
        Path(options.output_dir, f"rank{rank}.engine").write_bytes(os.urandom(2**20))


def main() -> None:
    programs = {"trtllm-serve": _serve, "trtllm-llmapi-launch": _launch, "trtllm-build": _build}
    common.require(os.environ.get("LAB_ENTRYPOINT"), "libnvinfer.so: the image's environment is not set")
    (programs | {"convert_checkpoint.py": _convert})[Path(sys.argv[0]).name]()
