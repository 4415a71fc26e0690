"""The gateway's address and keys as the controller keeps them, in a private folder beside the inventory."""

import fcntl
import json
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...module_utils import files
from ...module_utils.key_book import KeyBook
from ..lock_file import SUFFIX
from ..values import BadValueError
from .keys import digest_of, is_made, new_key

FORMAT = 1
# Ansible reads every file in an inventory folder, but for hidden ones.
HIDDEN = ".sparkrig"
NOTES = "gateway.json"


@dataclass(frozen=True)
class Keyring:
    folder: Path

    @classmethod
    def beside(cls, lock_file: str) -> "Keyring":
        """Nodes that are listed on the command line have no file to be beside."""
        path = Path(lock_file or "sparks").absolute()
        return cls(path.with_name(HIDDEN) / path.name.removesuffix(SUFFIX))

    @classmethod
    def of(cls, plan: Mapping[str, Any]) -> "Keyring":
        return cls.beside(plan["lock_file"]["path"])

    @classmethod
    def all_of(cls, inventory: Path) -> list["Keyring"]:
        """`inventory` may also be the lock file."""
        place, stem = (
            (inventory, "") if inventory.is_dir() else (inventory.parent, Path(inventory.name.removesuffix(SUFFIX)))
        )
        rings = [cls(path.parent) for path in sorted(place.glob(f"{HIDDEN}/*/{NOTES}"))]
        names = (str(stem), Path(stem).stem)
        return [ring for ring in rings if not stem or ring.folder.name in names or ring.folder.stem in names]

    def path_of(self, name: str) -> Path:
        return self.folder / f"{name}.key"

    def _read(self, suffix: str) -> dict[str, str]:
        paths = sorted(self.folder.glob(f"*{suffix}"))
        return {path.stem: key for path in paths if (key := files.read_value(path))}

    def keys(self) -> dict[str, str]:
        return self._read(".key")

    def notes(self) -> dict[str, Any]:
        """Return the gateway's place, and the digests that are `revoked`. The nodes make good a damaged file."""
        path = self.folder / NOTES
        try:
            notes = dict(json.loads(files.read_text(path) or "{}"))
        except (ValueError, TypeError):
            return {}
        written_in = notes.pop("format", FORMAT)
        if isinstance(written_in, int) and written_in > FORMAT:
            raise BadValueError(f"a later release wrote {path}", f"format {FORMAT}", "Update this one.")
        return notes

    def book(self) -> KeyBook:
        """Return what this controller knows. What is left of a damaged file must not become a key."""
        made = {name: digest_of(key) for name, key in self.keys().items() if is_made(name, key)}
        noted = KeyBook.of_record({"keys": {}, "revoked": self.notes().get("revoked", [])})
        return (noted or KeyBook()).merged(KeyBook(made))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        files.make_folder(self.folder.parent, 0o700)
        files.make_folder(self.folder, 0o700)
        with (self.folder / ".lock").open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            files.write_atomically(self.folder.parent / ".gitignore", "*\n")
            yield

    def secret(self, name: str, *, keep: bool) -> str:
        """It is made when it is first asked for."""
        path = self.folder / f"{name}.secret"
        if value := files.read_value(path):
            return value
        value = secrets.token_urlsafe(24)
        if keep:
            with self._locked():
                files.write_atomically(path, f"{value}\n", 0o600)
        return value

    def make(self, name: str, known: KeyBook, *, is_pending: bool = False) -> str:
        """Store a new key before any node hears of it, and return its digest.

        A pending key counts for nothing until the gateway has taken it. A command that is repeated finds it again.
        """
        path = self.folder / f"{name}.pending" if is_pending else self.path_of(name)
        with self._locked():
            key = files.read_value(path)
            if not is_made(name, key) or digest_of(key) in known.revoked:
                key = new_key()
                files.write_atomically(path, f"{key}\n", 0o600)
        return digest_of(key)

    def _notes_text(self, notes: Mapping[str, Any], book: KeyBook) -> str:
        revoked = sorted(book.revoked | self.book().revoked)
        whole = {"format": FORMAT, **self.notes(), **notes, "revoked": revoked}
        return json.dumps(whole, indent=2, sort_keys=True) + "\n"

    def _revoked_files(self, book: KeyBook) -> list[Path]:
        paths = (*self.folder.glob("*.key"), *self.folder.glob("*.pending"))
        return [path for path in paths if digest_of(files.read_value(path)) in book.revoked]

    def _confirmed_files(self, book: KeyBook) -> list[Path]:
        return [path for path in self.folder.glob("*.pending") if digest_of(files.read_value(path)) in book.admitted]

    def follow(self, book: KeyBook, notes: Mapping[str, Any]) -> None:
        """Take in what the nodes hold. Their word may be old, so a key is deleted only if it is revoked."""
        path = self.folder / NOTES
        is_noted = files.read_text(path) == self._notes_text(notes, book)
        if is_noted and not self._revoked_files(book) and not self._confirmed_files(book):
            return
        with self._locked():
            files.write_atomically(path, self._notes_text(notes, book), 0o600)
            for revoked in self._revoked_files(book):
                revoked.unlink()
            for pending in self._confirmed_files(book):
                pending.replace(pending.with_suffix(".key"))
