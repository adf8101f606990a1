"""Note that a change to a kernel or timed loop was met with a decision about method versions.

python -m tools.methods                 after raising the `version` of each benchmark whose numbers may move
python -m tools.methods --same-numbers  if none can
"""

import ast
import hashlib
import json
import re
import sys
from pathlib import Path

from clsyncbench import catalogue
from clsyncbench.workflows import run

ROOT = Path(__file__).parents[1]
DECIDED = ROOT / "tests" / "methods.json"
SOURCES = (
    "kernels/*",
    "clsyncbench/catalogue/p*.py",
    "clsyncbench/catalogue/roundtrip.py",
    "clsyncbench/native/*.py",
    "clsyncbench/sampling/*.py",
    "clsyncbench/worker/me*.py",
    "clsyncbench/opencl/device.py",
)


def essence(path: Path) -> str:
    """Without comments, docstrings and layout, which cannot move a number."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".py":
        tree = ast.parse(text)
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
                node.body[0] = ast.Pass()
        # Python versions differ in the quotes and brackets that they write back.
        return " ".join(re.findall(r"\w+|[^\w\s'\"()\\]", ast.unparse(tree)))
    return " ".join(re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL).split())


def current() -> dict[str, dict[str, object]]:
    paths = sorted(path for pattern in SOURCES for path in ROOT.glob(pattern))
    return {
        "versions": {benchmark.name: benchmark.version for benchmark in catalogue.benchmarks()},
        "sources": {str(p.relative_to(ROOT)): hashlib.sha256(essence(p).encode()).hexdigest()[:12] for p in paths},
        "sampling": {"budget_s": run.BUDGET_S},
    }


def main() -> None:
    now = current()
    if now["versions"] == json.loads(DECIDED.read_text())["versions"] and "--same-numbers" not in sys.argv:
        sys.exit(__doc__)
    DECIDED.write_text(json.dumps(now, indent=2) + "\n")


if __name__ == "__main__":
    main()
