"""One file for each engine."""

from .base import Engine
from .lmstudio import LmStudio
from .ollama import Ollama
from .sglang import Sglang
from .supervised import Supervised
from .tensorrt_llm import TensorrtLlm
from .vllm import Vllm

OLLAMA = Ollama()
SUPERVISED: dict[str, Supervised] = {
    "lmstudio": LmStudio(),
    "vllm": Vllm(),
    "sglang": Sglang(),
    "tensorrt_llm": TensorrtLlm(),
}
ENGINES: dict[str, Engine] = {"ollama": OLLAMA, **SUPERVISED}
