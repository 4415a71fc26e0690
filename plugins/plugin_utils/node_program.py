"""Packs module_utils as a program that Python can run from one file."""

import io
import zipfile
from pathlib import Path

from ..module_utils import files

MAIN = "from sparkrig_node.node_program import main\n\nmain()\n"


def pack() -> bytes:
    root, packed = Path(files.__file__).parent, io.BytesIO()
    sources = sorted(root.rglob("*.py"))
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__main__.py", MAIN)
        for folder in sorted({path.parent for path in sources}):
            archive.writestr(str("sparkrig_node" / folder.relative_to(root) / "__init__.py"), "")
        for path in sources:
            archive.writestr(str("sparkrig_node" / path.relative_to(root)), path.read_bytes())
    return packed.getvalue()
