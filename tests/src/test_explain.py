"""sparkrig explain, as a process."""

import os
import subprocess
import sys


def explain(name, **environment):
    command = [sys.executable, "-c", "from sparkrig.cli import app; app()", "explain", str(name)]
    return subprocess.run(command, capture_output=True, env=os.environ | environment, timeout=60, check=False)


def test_an_accent_is_shown_in_an_ascii_locale(tmp_path):
    (tmp_path / "log").write_text("/models/café: CUDA out of memory\n", encoding="utf-8")

    ended = explain(tmp_path / "log", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")

    assert b"Traceback" not in ended.stderr
    assert b"memory_exhausted" in ended.stdout
    assert b"/models/caf\\xe9" in ended.stdout


def test_a_device_that_never_ends_is_refused():
    ended = explain("/dev/zero")

    assert ended.returncode == 2
    assert b"it is a device, not a log" in ended.stderr


def test_an_empty_input_is_no_error():
    assert explain(os.devnull).returncode == 0
