"""A failure is given its own cause, and a healthy log none."""

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.command import run
from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import FindingError
from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor import container
from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor.engine_log import EngineLog

NVIDIAS = "/opt/nvidia/nvidia_entrypoint.sh"
HEALTHY = (
    "INFO Initializing a V1 LLM engine with config: model='/models/chat', trust_remote_code=True, dtype=auto",
    "server_args=ServerArgs(model_path='/models/chat', trust_remote_code=True, watchdog_timeout=300)",
    "LLM Args: model='/models/chat' trust_remote_code=True",
    "a:1:1 [0] NCCL INFO dlopen failed: libnccl-x.so: cannot open shared object file: No such file or directory",
    "a:1:1 [0] NCCL INFO NET/IB : No device found.",
    "a:1:1 [0] NCCL INFO Using network Socket",
    "WARNING [Autotuner]: Skipping a tactic: CUDA out of memory",
)


def log_of(*lines):
    log = EngineLog()
    for line in lines:
        log.take(line)
    return log


def test_no_line_of_a_healthy_start_is_blamed_for_a_failure():
    log = log_of(*HEALTHY, "RuntimeError: the real cause")

    assert log.sign is None
    assert log.relevant_lines()[0] == "RuntimeError: the real cause"


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("Please pass the argument `trust_remote_code=True` to allow custom code to be run.", "--trust-remote-code"),
        ("RuntimeError: consider setting `trust_remote_code=True` in LLM", "--trust-remote-code"),
        ("ValueError: Following weights were not initialized from checkpoint: {'x'}", "another checkpoint"),
        ("CUDA error: an illegal instruction was encountered", "built for the GB10"),
    ],
)
def test_a_known_error_gets_its_cure(line, cure):
    assert cure in log_of(*HEALTHY, line).sign.cure


def test_an_error_that_a_start_got_past_is_not_blamed_for_a_later_crash():
    log = log_of("OSError: [Errno 98] Address already in use", "ready")
    log.forget_errors()
    log.take("RuntimeError: the real cause")

    assert log.sign is None
    assert log.relevant_lines()[0] == "RuntimeError: the real cause"


@pytest.mark.parametrize("model", ["DeepSeek-R1-Distill-Qwen", "HealthGPT", "Kuwait-7B", "/models/still"])
def test_a_models_name_does_not_make_progress_look_idle(model):
    assert log_of(f"Loading {model} shard 1", f"Loading {model} shard 2").news == 2


@pytest.mark.parametrize("line", ["Waiting for 1 local process", "is still running", "timed out, retrying"])
def test_a_rank_that_only_waits_shows_no_progress(line):
    assert log_of(line).news == 0


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("kill -ILL $$", "signal SIGILL"),
        ("exit 132", "exit code 132, which stands for signal SIGILL"),
        ("echo working >&2; exit 137", "working / exit code 137, which stands for signal SIGKILL"),
    ],
)
def test_a_complaint_names_the_signal(script, words):
    assert run("sh", "-c", f"ulimit -c 0; {script}").complaint.startswith(words)


@pytest.mark.parametrize("code", [1, 128, 255])
def test_an_ordinary_exit_code_is_no_signal(code):
    assert run("sh", "-c", f"exit {code}").complaint == f"exit code {code}"


@pytest.mark.parametrize(
    ("image", "entrypoint", "kept"),
    [
        ("registry.example/mirror-of-ngc:1", [NVIDIAS], True),
        ("registry.example/own:1", [NVIDIAS, "vllm", "serve"], True),
        ("registry.example/me-nvidia/vllm-openai:1", ["vllm", "serve"], False),
        ("registry.example/nvidia/bare:1", None, False),
    ],
)
def test_the_image_decides_whether_its_entrypoint_is_kept(declare, docker, image, entrypoint, kept):
    process = declare(layout="replicas", image=image)["process"]
    docker(entrypoint)

    command = container.command("chat", process)

    after_image = command[command.index("--") + 2]
    assert (f"--entrypoint={NVIDIAS}" if kept else "--entrypoint=bash") in command
    assert after_image == ("bash" if kept else "/run/sparkrig/launch")


def test_an_image_that_cannot_be_inspected_is_not_started_on_a_guess(declare, program):
    process = declare(layout="replicas")["process"]
    program("docker", "echo No such image >&2; exit 1")

    with pytest.raises(FindingError, match="No such image"):
        container.command("chat", process)
