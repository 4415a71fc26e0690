"""Reads an engine's output as it comes: how far it is, and why it failed."""

import re
from collections import deque
from dataclasses import dataclass

STAGES = {
    r"^sparkrig: (waiting for .*)": r"\1",
    r"Started a local Ray|Ray runtime started": "Ray is up",
    r"Init torch distributed begin|world_size=\d+ rank=": "joining the ranks",
    r"(?:Loading|loading).*(?:shards|weights).*?(\d+)%": r"loading weights, \1%",
    r"Starting to load model|Load weight begin": "loading weights",
    r"Dynamo bytecode|Compiling a graph|torch\.compile t|Autotun": "compiling kernels",
    r"KV cache size:|KV Cache is allocated": "making the cache",
    r"Capturing CUDA graph|Capture cuda graph|Creating CUDA graph": "capturing CUDA graphs",
    r"Application startup complete": "warming up",
}
_CACHE_TOKENS = re.compile(r"KV cache size: ([\d,]+) tokens|max_total_num_tokens=(\d+)")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_ERROR = re.compile(r"\w(Error|Exception)\b:|\berror:|\b[Ff]atal\b|^Error|: not found|No such file")
# What a rank prints while it is stuck too, and what changes in a line that says nothing new.
# The words must stand alone, since a model's name or a path may hold them too.
_IDLE = re.compile(
    r"(?<![\w/-])([Ww]ait(s|ed|ing)?|[Rr]etry(ing)?|[Tt]ime(d )?out|[Ss]till|[Hh]ealth ?check)(?![\w/=-])"
    r'|broadcast block|"GET /|/health\b'
)
# Lines of a healthy start that quote its settings, or errors that the engine expects and gets past.
_HARMLESS = re.compile(r"non-default args:|with config: |server_args=|\[Autotuner\]|Ignore import error")
_TIME = re.compile(r"\d+[:/-]\d\d[:/-]\d+([.,]\d+)?|\d\d-\d\d|\[\d+:\d\d[^]]*\]")
_OLLAMA_REQUEST = re.compile(
    r'^\[GIN\] .* POST +"/(api/(chat|generate)|v1/(chat/completions|completions|messages|responses))'
)
_OLLAMA_CRASH = re.compile(r'msg="llama runner (process no longer running|terminated)"')
REMEMBERED_LINES = 500
_SHORTER = "Lower context or concurrency, raise memory_gib, or split the model."


@dataclass(frozen=True)
class Sign:
    pattern: str
    cause: str
    cure: str
    # The engine may hang after it, so the start is ended at once.
    is_fatal: bool = True
    # A later line that matches this shows that the engine got past it.
    until: str = ""


# Causes come before their consequences.
SIGNS = (
    Sign(
        r"is less than desired GPU memory utilization",
        "another program has taken memory",
        "Stop it; `nvidia-smi` lists it.",
    ),
    Sign(
        r"No available memory for the cache blocks|larger than the available KV cache",
        "no room for the cache",
        _SHORTER,
    ),
    Sign(
        r"Not enough memory\. Please try to increase --mem-fraction-static|Loaded weights leave no GPU memory",
        "no room for the cache",
        _SHORTER,
    ),
    Sign(r"Error in memory profiling", "another program freed memory meanwhile", "Start it again."),
    Sign(
        r"is not defined for option 'gpu-name'",
        "the image's assembler does not know the GB10",
        "Use an image for CUDA 13, or set TRITON_PTXAS_PATH under env to a ptxas that does.",
    ),
    Sign(
        r"ibv_reg_mr.*failed",
        "memory could not be registered for RDMA",
        "Run the tag `preflight`, which knows the kernel that does this, and leave serving_memlock at -1.",
        is_fatal=False,
    ),
    Sign(
        r"NET/IB : No device found",
        "NCCL sees no RDMA device",
        "Run `sparkrig verify`.",
        is_fatal=False,
        until=r"Using network \w",
    ),
    Sign(r"Address already in use|EADDRINUSE", "a port is taken", "Start it again, or change port.", is_fatal=False),
    Sign(
        # As transformers and vLLM ask for it. With the flag set, the bare words are in the engine's line of settings.
        r"(pass the argument|set the option|consider setting) `trust_remote_code=True`",
        "the model brings code of its own",
        "If you trust it, add --trust-remote-code to args (--trust_remote_code for TensorRT-LLM).",
        is_fatal=False,
    ),
    Sign(
        r"does not recognize this architecture|Model architectures .* are not supported",
        "the image does not know this architecture",
        "Choose a later image.",
    ),
    Sign(
        r"Following weights were not initialized from checkpoint",
        "the checkpoint lacks weights that this architecture has",
        "Choose another checkpoint. If only those for vision are missing, add --language-model-only to args.",
    ),
    Sign(
        r"CUDA error: (an illegal instruction was encountered|no kernel image is available)",
        "one of the image's kernels does not run on this GPU",
        "Choose an image that is built for the GB10, or another backend or quantisation.",
        is_fatal=False,
    ),
    Sign(r"CUDA out of memory|OutOfMemoryError", "memory ran out", _SHORTER, is_fatal=False),
    Sign(r"error setting rlimit", "Docker may not raise a limit", "Set serving_memlock to what `ulimit -Hl` allows."),
    Sign(r"Engine core initialization failed|Scheduler hit an exception", "", ""),
)


class EngineLog:
    def __init__(self) -> None:
        self.stage = ""
        self.cache_tokens = 0
        # How many lines have shown progress.
        self.news = 0
        self.ollama_requests = 0
        # Ollama replaces a runner that has died, and says so only here.
        self.ollama_crash = ""
        self._recent: deque[str] = deque(maxlen=REMEMBERED_LINES)
        self._tail: deque[str] = deque(maxlen=6)
        self._errors: list[str] = []
        self._seen: dict[Sign, str] = {}

    def take(self, raw: str) -> None:
        line = _COLOUR.sub("", raw).replace("\0", "").strip()[:400]
        if not line:
            return
        self._tail.append(line)
        self.ollama_requests += bool(_OLLAMA_REQUEST.search(line))
        self.ollama_crash = line if _OLLAMA_CRASH.search(line) else self.ollama_crash
        if not _IDLE.search(line) and (timeless := _TIME.sub("", line)) not in self._recent:
            self._recent.append(timeless)
            self.news += 1
        if not _HARMLESS.search(line):
            self._note_errors(line)
        for pattern, stage in STAGES.items():
            if match := re.search(pattern, line):
                self.stage = match.expand(stage)
                break
        if match := _CACHE_TOKENS.search(line):
            self.cache_tokens = int((match[1] or match[2]).replace(",", ""))

    def _note_errors(self, line: str) -> None:
        # NCCL reports each optional plugin that it does not find.
        is_error = _ERROR.search(line) and "NCCL INFO" not in line
        if is_error and len(self._errors) < 4 and line not in self._errors:
            self._errors.append(line)
        for sign in SIGNS:
            if sign not in self._seen and re.search(sign.pattern, line):
                self._seen[sign] = line
            elif sign.until and re.search(sign.until, line):
                self._seen.pop(sign, None)

    def forget_errors(self) -> None:
        """Nothing that an engine said before it became ready is the cause of a later failure."""
        self._errors, self._seen = [], {}

    @property
    def is_doomed(self) -> bool:
        return any(sign.is_fatal for sign in list(self._seen))

    @property
    def sign(self) -> Sign | None:
        return next((sign for sign in SIGNS if sign in self._seen and sign.cause), None)

    def relevant_lines(self) -> list[str]:
        """The first errors say more than the last lines, which tell of the shutdown."""
        known = [self._seen[sign]] if (sign := self.sign) else []
        errors = list(dict.fromkeys(known + self._errors))
        return list(dict.fromkeys(errors + list(self._tail)[-2 if errors else 0 :]))
