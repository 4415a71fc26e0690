"""Reading and writing single files on a node."""

import os
import tempfile
from pathlib import Path

STATE = Path("/var/lib/sparkrig")
RUNTIME = Path("/run/sparkrig")
PROGRAMS = Path("/opt/sparkrig")


def read_text(path: Path) -> str:
    """A file's text, or nothing. sysfs answers many reads with an error, such as those of an empty GID slot."""
    try:
        return path.read_bytes().decode(errors="surrogateescape")
    except OSError:
        return ""


def read_value(path: Path) -> str:
    return read_text(path).strip()


def read_number(path: Path) -> int | None:
    value = read_value(path)
    return int(value) if value.isdigit() else None


def make_folder(folder: Path, mode: int = 0o755, owner: tuple[int, int] | None = None) -> None:
    """Make a folder with this mode whatever the umask. One that exists is left as it is."""
    if not folder.exists():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        folder.chmod(mode)
        if owner:
            os.chown(folder, *owner)


def write_atomically(path: Path, text: str, mode: int = 0o644, owner: tuple[int, int] | None = None) -> None:
    make_folder(path.parent)
    descriptor, scratch = tempfile.mkstemp(dir=path.parent, prefix=".sparkrig-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(text.encode(errors="surrogateescape"))
            if owner:
                os.fchown(descriptor, *owner)
            os.fchmod(descriptor, mode)
            file.flush()
            os.fsync(descriptor)
        Path(scratch).replace(path)
    finally:
        Path(scratch).unlink(missing_ok=True)
