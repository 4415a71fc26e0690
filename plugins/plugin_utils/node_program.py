"""Packs module_utils as a program that Python can run from one file."""

import hashlib
import io
import zipfile
from functools import cache
from pathlib import Path

from ..module_utils import files

MAIN = "from sparkrig_node.node_program import main\n\nmain()\n"


def pack() -> bytes:
    """The same sources give the same bytes: a ZipInfo has a fixed date."""
    root, packed = Path(files.__file__).parent, io.BytesIO()
    sources = sorted(root.rglob("*.py"))
    contents = {"__main__.py": MAIN.encode()}
    contents |= {str("sparkrig_node" / path.parent.relative_to(root) / "__init__.py"): b"" for path in sources}
    contents |= {str("sparkrig_node" / path.relative_to(root)): path.read_bytes() for path in sources}
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in contents.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


@cache
def digest() -> str:
    return hashlib.sha256(pack()).hexdigest()
