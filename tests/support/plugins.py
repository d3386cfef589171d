"""Plug-ins laid out as installed packages."""

import sys
from contextlib import contextmanager

from listwatch.extract import registry

PLUG_IN = """
from listwatch import Extraction, Extractor

class Plugged(Extractor):
    def extract(self, page):
        return Extraction()
"""


@contextmanager
def plug_ins(folder, /, **code_by_type):
    """Install each type's code, which defines `Plugged`, in `folder`; this process sees them meanwhile."""
    metadata = folder / "plugged-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: plugged\nVersion: 1\n")
    lines = "".join(f"{name} = plugged_{name}:Plugged\n" for name in code_by_type)
    (metadata / "entry_points.txt").write_text(f"[listwatch.extractors]\n{lines}")
    for name, code in code_by_type.items():
        (folder / f"plugged_{name}.py").write_text(code)
    sys.path.insert(0, str(folder))
    registry._plug_ins.cache_clear()
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        registry._plug_ins.cache_clear()
        for name in code_by_type:
            sys.modules.pop(f"plugged_{name}", None)
