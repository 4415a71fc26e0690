"""The digests of the keys that open the gateway, and of those that never will again.

Every node and every controller holds a copy. A copy is never written over another: they are merged, and since made
keys and revocations only accumulate, the order in which copies meet does not matter.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

_DIGEST = re.compile(r"[0-9a-f]{64}")
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}")


def _are_entries(given: Any) -> bool:
    return isinstance(given, dict) and all(
        NAME.fullmatch(name) and _DIGEST.fullmatch(str(digest)) for name, digest in given.items()
    )


def _are_words(given: Any) -> bool:
    return isinstance(given, list) and all(isinstance(word, str) for word in given)


@dataclass(frozen=True)
class KeyBook:
    # Digests by name: of the keys that sparkrig made, and of those in gateway_keys at the last run of the role.
    made: dict[str, str] = field(default_factory=dict)
    declared: dict[str, str] = field(default_factory=dict)
    revoked: frozenset[str] = frozenset()
    # So that a revocation can be repeated without an error.
    revoked_names: frozenset[str] = frozenset()
    # Names by digest. An older copy of the inventory may declare one again, so a name's revocation covers them.
    once_declared: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of_record(cls, record: Mapping[str, Any]) -> "KeyBook | None":
        """Return None for a record that is missing or damaged."""
        made, declared = record.get("keys"), record.get("declared", {})
        revoked, names = record.get("revoked"), record.get("revoked_names", [])
        if not (_are_entries(made) and _are_entries(declared) and _are_words(revoked) and _are_words(names)):
            return None
        earlier = record.get("once_declared")
        once_declared = dict(earlier) if isinstance(earlier, dict) else {}
        return cls(dict(record["keys"]), dict(declared), frozenset(record["revoked"]), frozenset(names), once_declared)

    @classmethod
    def of_map(cls, text: str) -> "KeyBook":
        """Read what `map_text` wrote, passing over damaged lines."""
        entries = re.findall(rf"(?m)^({_DIGEST.pattern}) ({NAME.pattern})$", text)
        declared = set(re.findall(rf"(?m)^# declared ({_DIGEST.pattern})$", text))
        return cls(
            made={name: digest for digest, name in entries if digest not in declared},
            declared={name: digest for digest, name in entries if digest in declared},
            revoked=frozenset(re.findall(rf"(?m)^# revoked ({_DIGEST.pattern})$", text)),
        )

    @property
    def record(self) -> dict[str, Any]:
        return {
            "keys": self.made,
            "declared": self.declared,
            "revoked": sorted(self.revoked),
            "revoked_names": sorted(self.revoked_names),
            "once_declared": self.once_declared,
        }

    @property
    def admitted(self) -> dict[str, str]:
        """Return the names of the keys in force, by digest."""
        entries = (*self.made.items(), *self.declared.items())
        return {digest: name for name, digest in entries if digest not in self.revoked}

    @property
    def map_text(self) -> str:
        """Return HAProxy's file of keys. With its comments it is a second copy, should the record be damaged."""
        lines = [f"{digest} {name}" for digest, name in sorted(self.admitted.items())]
        lines += [f"# declared {digest}" for digest in sorted(self.declared.values())]
        lines += [f"# revoked {digest}" for digest in sorted(self.revoked)]
        return "".join(f"{line}\n" for line in lines)

    def merged(self, other: "KeyBook") -> "KeyBook":
        """Add the other's made keys and revocations. Two keys of one name both stay, and the later gets a suffix."""
        revoked, made = self.revoked | other.revoked, dict[str, str]()
        for name, digest in (*self.made.items(), *other.made.items()):
            if digest in revoked or digest in made.values() or digest in self.declared.values():
                continue
            is_taken = name in made or name in self.declared
            made[f"{name[:54]}-{digest[:8]}" if is_taken else name] = digest
        names, once_declared = self.revoked_names | other.revoked_names, other.once_declared | self.once_declared
        return KeyBook(made, self.declared, revoked, names, once_declared)

    def declaring(self, declared: Mapping[str, str]) -> "KeyBook":
        seen = {digest: name for name, digest in (*self.declared.items(), *declared.items())}
        return replace(self, declared=dict(declared)).merged(KeyBook(once_declared=seen))

    def revoking(self, names: Iterable[str]) -> "KeyBook":
        named = frozenset(names)
        known = (*self.admitted.items(), *self.once_declared.items())
        digests = frozenset(digest for digest, name in known if name in named)
        return self.merged(KeyBook(revoked=digests, revoked_names=named))
