"""Files, and marked blocks in the owner's files, that sparkrig keeps in a declared state."""

import hashlib
import pwd
import re
import stat
from dataclasses import dataclass
from pathlib import Path

from . import files, ledger

BEGIN = "# BEGIN sparkrig: changes between these lines are overwritten\n"
END = "# END sparkrig\n"


class DamagedBlockError(ValueError):
    pass


@dataclass(frozen=True)
class Change:
    changed: bool
    before: str
    after: str


def split_block(text: str) -> tuple[str, str | None, str]:
    """The text before our block, the block if there is one, and the text after it."""
    if text and not text.endswith("\n"):
        text += "\n"
    for marker in (BEGIN, END):
        text = re.sub(rf"(?m)^{re.escape(marker.strip())}[ \t\r]+\n", marker, text)
    if BEGIN not in text and END not in text:
        return text, None, ""
    head, _, rest = text.partition(BEGIN)
    block, end, tail = rest.partition(END)
    if not end or text.count(BEGIN) != 1 or text.count(END) != 1:
        raise DamagedBlockError("its BEGIN sparkrig and END sparkrig lines do not pair up. Delete sparkrig's lines.")
    return head, block, tail


def as_lines(content: str) -> str:
    return content if content.endswith("\n") or not content else content + "\n"


def _with_block(text: str, block: str | None) -> str:
    head, current, tail = split_block(text)
    if block is None:
        return text if current is None else head + tail
    return head + BEGIN + as_lines(block) + END + tail


def signature(content: str, *, block: bool, mode: int, owner: str) -> str:
    """What the controller compares to know that a file is in place. A block's file keeps its own mode."""
    digest = hashlib.sha256((as_lines(content) if block else content).encode(errors="surrogateescape")).hexdigest()
    return f"block {digest}" if block else f"{mode:04o} {owner} {digest}"


def _user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def _current_signature(path: Path, block: bool) -> str:
    try:
        status = path.stat()
        text = files.read_text(path)
        content = split_block(text)[1] if block else text
    except (OSError, DamagedBlockError):
        return "unreadable"
    if content is None:
        return "no block"
    return signature(content, block=block, mode=stat.S_IMODE(status.st_mode), owner=_user_name(status.st_uid))


def signatures() -> dict[str, str]:
    return {
        path: _current_signature(Path(path), entry["kind"] == "block")
        for path, entry in ledger.read().items()
        if entry["kind"] in ("file", "block")
    }


def _write(path: Path, text: str, *, keep_access: bool, mode: int, owner: str) -> None:
    # Owners keep files such as authorized_keys behind links.
    target = path.resolve()
    if keep_access and target.exists():
        status = target.stat()
        mode, ids = stat.S_IMODE(status.st_mode), (status.st_uid, status.st_gid)
    else:
        account = pwd.getpwnam(owner)
        ids = (account.pw_uid, account.pw_gid)
    files.make_folder(target.parent, 0o755 if owner == "root" else 0o700, ids)
    files.write_atomically(target, text, mode, ids)


def _refuse_foreign_link(path: Path, owner: str) -> None:
    """Root writes here, in a folder that another account controls."""
    target = path.resolve()
    nearest = next(place for place in (target, *target.parents) if place.exists())
    linked = path.is_symlink() or path.parent.is_symlink()
    if owner != "root" and linked and _user_name(nearest.stat().st_uid) != owner:
        raise PermissionError(f"it is a link to {target}, which does not belong to {owner}. Remove the link.")


def ensure(path: Path, content: str, *, block: bool, mode: int, owner: str, check: bool) -> Change:
    _refuse_foreign_link(path, owner)
    before = files.read_text(path)
    after = _with_block(before, content) if block else content
    changed = _current_signature(path, block) != signature(content, block=block, mode=mode, owner=owner)
    if not check:
        ledger.claim(path, "block" if block else "file")
        if changed:
            _write(path, after, keep_access=block, mode=mode, owner=owner)
    return Change(changed, before, after)


def withdraw(path: Path, *, check: bool) -> Change:
    """Take back what sparkrig put there, restoring what it replaced."""
    entry = ledger.read().get(str(path))
    before = files.read_text(path)
    if entry is None:
        return Change(False, before, before)
    backup = Path(entry["backup"]) if entry["backup"] else None
    original = files.read_text(backup) if backup else ""
    after = _with_block(before, None) if entry["kind"] == "block" else original
    changed = path.exists() or bool(after)
    if not check:
        if entry["kind"] != "block" and backup and backup.exists():
            status = backup.stat()
            files.write_atomically(path.resolve(), after, stat.S_IMODE(status.st_mode), (status.st_uid, status.st_gid))
        elif after or (backup and path.exists()):
            _write(path, after, keep_access=True, mode=0o644, owner="root")
        else:
            path.unlink(missing_ok=True)
        ledger.release(path)
    return Change(changed, before, after)
