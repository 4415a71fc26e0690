"""Remembers which files have been hashed, so that a rerun reads no weights.

A proof holds while the file's inode, size, mtime and ctime stay as they were. No write leaves the ctime as it was.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .. import files

FOLDER = files.STATE / "proofs"
SHA256, GIT_SHA1 = 64, 40


def hasher(length: int, size: int) -> Any:
    """For digests of this many digits."""
    return hashlib.sha1(b"blob %d\0" % size) if length == GIT_SHA1 else hashlib.sha256()


def _place(status: os.stat_result, length: int) -> Path:
    # Not the device, whose number may change at boot.
    return FOLDER / f"{status.st_ino}-{status.st_size}-{length}"


def _times(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns} {status.st_ctime_ns} "


def note(status: os.stat_result, digest: str) -> None:
    files.write_atomically(_place(status, len(digest)), _times(status) + digest)


def known(path: Path, length: int = SHA256) -> str:
    """The file's digest, or nothing if that would take reading it."""
    try:
        status = path.stat()
    except OSError:
        return ""
    proof = files.read_text(_place(status, length))
    return proof.removeprefix(_times(status)) if proof.startswith(_times(status)) else ""


def is_proven(path: Path, digest: str) -> bool:
    return known(path, len(digest)) == digest != ""


def drop_from_cache(descriptor: int) -> None:
    """CUDA counts cached files as used memory."""
    os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def digest_of(path: Path, length: int = SHA256, *, afresh: bool = False) -> str:
    if not afresh and (digest := known(path, length)):
        return digest
    with path.open("rb", buffering=0) as stream:
        # Taken first, so that a write during the reading voids the proof.
        status = os.fstat(stream.fileno())
        digest = str(hashlib.file_digest(stream, lambda: hasher(length, status.st_size)).hexdigest())
        drop_from_cache(stream.fileno())
    note(status, digest)
    return digest


@contextmanager
def kept(path: Path, touched_by: int | None = None) -> Iterator[None]:
    """Around making or removing a hard link, which moves the ctime. A file of that user's may get a new mtime too."""
    digests = [digest for length in (SHA256, GIT_SHA1) if (digest := known(path, length))]
    before = path.stat()
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            after = path.stat()
            is_same = (after.st_ino, after.st_size) == (before.st_ino, before.st_size)
            is_unwritten = after.st_mtime_ns == before.st_mtime_ns or after.st_uid == touched_by
            for digest in digests if is_same and is_unwritten and _times(after) != _times(before) else ():
                note(after, digest)


def forget(path: Path) -> None:
    """Before a file's last name is removed."""
    status = path.lstat()
    for length in (SHA256, GIT_SHA1) if status.st_nlink == 1 else ():
        _place(status, length).unlink(missing_ok=True)
