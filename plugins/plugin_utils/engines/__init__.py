"""One file for each engine."""

from .base import Engine
from .ollama import Ollama

ENGINE_NAMES = ("ollama", "lmstudio", "vllm", "sglang", "tensorrt_llm")
ENGINES: dict[str, Engine] = {"ollama": Ollama()}
