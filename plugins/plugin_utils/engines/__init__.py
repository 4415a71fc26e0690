"""One file for each engine."""

from .base import Engine
from .from_store import FromStore
from .lmstudio import LmStudio
from .ollama import Ollama
from .sglang import Sglang
from .tensorrt_llm import TensorrtLlm
from .vllm import Vllm

OLLAMA = Ollama()
FROM_STORE: dict[str, FromStore] = {
    "lmstudio": LmStudio(),
    "vllm": Vllm(),
    "sglang": Sglang(),
    "tensorrt_llm": TensorrtLlm(),
}
ENGINES: dict[str, Engine] = {"ollama": OLLAMA, **FROM_STORE}
