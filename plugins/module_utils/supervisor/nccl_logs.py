"""Ray and MPI send a worker's output to the head, so NCCL writes to files, which go to their own rank's log."""

from collections.abc import Callable

from .. import files
from . import container


class NcclLogs:
    def __init__(self, deployment: str, on_line: Callable[[str], None]) -> None:
        self._deployment, self._on_line = deployment, on_line
        self._passed_on: dict[str, int] = {}

    def read(self) -> str:
        """Passes on the whole lines that are new, and returns all."""
        whole = ""
        for path in sorted((container.private_folder(self._deployment) / container.NCCL_LOGS).glob("*")):
            text = files.read_text(path).rpartition("\n")[0]
            for line in filter(None, text[self._passed_on.get(path.name, 0) :].splitlines()):
                print(line.encode(errors="replace").decode(), flush=True)
                self._on_line(line)
            self._passed_on[path.name], whole = len(text), f"{whole}{text}\n"
        return whole
