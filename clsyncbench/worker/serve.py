"""Answer the supervisor's requests: a line of JSON in, phases and then one reply out."""

import dataclasses
import json
import os
import resource
import sys
import warnings
from pathlib import Path
from typing import Any

import pyopencl as cl

from clsyncbench import catalogue
from clsyncbench.host import linux
from clsyncbench.model.outcomes import CaseAborted, Outcome
from clsyncbench.opencl import inventory
from clsyncbench.opencl.device import Device
from clsyncbench.worker import measure, probes
from clsyncbench.worker.loops import link_loops, prepare_loops


class Server:
    device: Device

    def __init__(self) -> None:
        # Drivers print to standard output, so the conversation moves to descriptors of its own.
        self.requests = os.fdopen(os.dup(0))
        self.replies = os.fdopen(os.dup(1), "w")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.phase = ""

    def send(self, **message: Any) -> None:
        print(json.dumps(message), file=self.replies, flush=True)

    def enter(self, phase: str) -> str:
        before, self.phase = self.phase, phase
        if phase != before:
            self.send(phase=phase)
        return before

    def registered(self) -> list[tuple[str, str]]:
        return inventory.registered_drivers()

    def compile(self, folders: list[str]) -> str:
        self.enter("compile")
        return str(prepare_loops([Path(folder) for folder in folders]))

    def devices(self, library: str, memos: str) -> dict[str, Any]:
        return inventory.describe_driver(library, Path(memos))

    def open(self, index: int, loops: str, scratch: str) -> None:
        self.device = Device(inventory.all_devices()[index], Path(scratch), self.enter)
        link_loops(Path(loops), self.device.api)

    def respond(self) -> None:
        with self.device.case_scope():
            measure.launch_once(self.device)

    def case(self, name: str, budget_s: float, soak_s: float) -> dict[str, Any]:
        self.device.budget_s = budget_s
        return measure.measure(self.device, catalogue.by_name()[name], soak_s)

    def probe(self, name: str) -> dict[str, Any]:
        with self.device.case_scope():
            return dataclasses.asdict(probes.PROBES[name](self.device))

    def answer(self, do: str, **arguments: Any) -> None:
        try:
            self.send(value=getattr(self, do)(**arguments))
        except CaseAborted as failure:
            self.send(outcome=failure.outcome, reason=str(failure))
        except cl.Error as error:
            self.send(outcome=Outcome.CRASHED, reason=f"the driver returned an error in {self.phase}: {error}")
        self.phase = ""


def serve() -> None:
    linux.die_with_parent()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    warnings.simplefilter("ignore", cl.CompilerWarning)
    server = Server()
    for line in server.requests:
        server.answer(**json.loads(line))
    sys.stderr.flush()
    os._exit(0)  # A driver's own shutdown can hang or crash.
