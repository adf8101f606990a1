"""A git repository around the faulty driver, for tests and for measuring how often a bisection is right."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from tools.faults import SOURCE

BUILD = 'make install PREFIX="$PREFIX"'
MAKEFILE = """install:
\tmkdir -p "$(PREFIX)/lib"
\tcc -O1 -shared -fPIC -w -include settings.h -o "$(PREFIX)/lib/libdriver.so" driver.c
"""


class DriverRepository:
    """Each commit keeps the settings of the one before, but for those given."""

    def __init__(self, folder: Path, real: str) -> None:
        self.folder, self.commits, self.fault, self.settings = folder, list[str](), "NONE", dict[str, object](REAL=real)
        folder.mkdir()
        self.git("init", "--quiet", "--initial-branch=main")
        shutil.copy(SOURCE, folder / "driver.c")
        shutil.copy(SOURCE.with_name("modelled_gpus.h"), folder)
        (folder / "Makefile").write_text(MAKEFILE)

    def git(self, *arguments: str) -> str:
        identity = ["-c", "user.name=clsyncbench", "-c", "user.email=test@example.invalid"]
        environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        return subprocess.check_output(
            ["git", *identity, *arguments], cwd=self.folder, env=environment, text=True
        ).strip()

    def commit(self, subject: str = "Tidy up", fault: str = "", builds: bool = True, **settings: object) -> str:
        self.fault, self.settings = fault or self.fault, self.settings | settings
        lines = [f"#define {name} {json.dumps(value)}" for name, value in self.settings.items()]
        lines += [f"#define FAULT {self.fault}", *([] if builds else ["#error half done"])]
        (self.folder / "settings.h").write_text("\n".join([*lines, ""]))
        self.git("add", ".")
        self.git("commit", "--quiet", "--allow-empty", "--message", subject)
        self.commits.append(self.git("rev-parse", "HEAD"))
        return self.commits[-1]

    def dozen(self, culprit: int, unbuildable: int, fault: str, **settings: object) -> str:
        for number in range(12):
            if number == culprit:
                self.commit("Rework the wait", fault, **settings)  # type: ignore[arg-type]
            else:
                self.commit(f"Tidy up, part {number}", builds=number != unbuildable)
        return self.commits[culprit]

    def spec(self, revision: str | int) -> str:
        return f"git:{self.folder}@{self.commits[revision] if isinstance(revision, int) else revision}"
