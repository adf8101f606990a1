"""asv's own two sites, built aside because `asv publish` deletes its output folder first."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from asv import util

from clsyncbench.host.folders import SHIPPED
from clsyncbench.model.outcomes import SetupError
from clsyncbench.records import store
from clsyncbench.records.schema import Run

CONFIGURATIONS = {"asv": "asv.conf.json", "asv-versions": "asv.versions.json"}


def sites_of_some(runs: Iterable[Run]) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as results:
        for run in runs:
            store.save(Path(results), run)
        return sites_of(Path(results))


def sites_of(results: Path) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for name, configuration in CONFIGURATIONS.items():
        with tempfile.TemporaryDirectory() as scratch:
            conf = util.load_json(str(SHIPPED / configuration), js_comments=True)
            conf |= {"repo": str(results.absolute()), "results_dir": "derived", "html_dir": name}
            Path(scratch, "asv.conf.json").write_text(json.dumps(conf))
            done = subprocess.run([sys.executable, "-m", "asv", "publish"], cwd=scratch, capture_output=True, text=True)
            if done.returncode:
                last_line = (done.stdout + done.stderr).strip().rpartition("\n")[2]
                raise SetupError(f"`asv publish` failed: {last_line}; --no-asv builds the site without it")
            files |= {
                str(path.relative_to(scratch)): path.read_bytes()
                for path in Path(scratch, name).rglob("*")
                if path.is_file()
            }
    return files
