"""Answer the supervisor's requests."""

import os
import re
import sys
import warnings
from pathlib import Path
from typing import Protocol

from clsyncbench.catalogue.benchmark import Benchmark, Case
from clsyncbench.catalogue.loading import load_catalogue
from clsyncbench.host.current import system
from clsyncbench.host.registrations import registered_drivers
from clsyncbench.model import protocol
from clsyncbench.model.outcomes import CaseAborted, Outcome, SetupError, expect
from clsyncbench.model.protocol import Entered, Failure, Phase, Reply, Waiting
from clsyncbench.opencl import inventory, optional
from clsyncbench.opencl.binding import cl
from clsyncbench.opencl.context import CaseScope
from clsyncbench.opencl.device import Device
from clsyncbench.sampling.counter import CounterKernel
from clsyncbench.worker.channels import Pipes, Replaying
from clsyncbench.worker.loops import link_loops, prepare_loops
from clsyncbench.worker.measure import as_error, measure
from clsyncbench.worker.probes import PROBES
from clsyncbench.worker.soak import soak


class Channel(Protocol):
    def send(self, message: object) -> None: ...

    def receive(self) -> object: ...


class Server:
    device: Device
    benchmarks: dict[str, Benchmark]

    def __init__(self, channel: Channel) -> None:
        self.send, self.receive, self.phase = channel.send, channel.receive, Phase.START
        optional.LISTENERS.append(lambda call: self.send(protocol.Attempting(call)))

    def announce(self, phase: Phase, extra_s: float = 0) -> None:
        self.phase = phase
        self.send(Entered(phase, extra_s))

    def await_turn(self) -> None:
        self.send(Waiting())
        self.receive()

    def open(self, request: protocol.OpenDevice) -> int:
        raw = inventory.proven_device(request.library, request.driver, request.index)
        self.device = Device(raw, Path(request.programs_folder), request.placement, self.announce)
        inventory.prove_build(request.library, request.driver.build, Path(request.digests_folder))
        link_loops(Path(request.loops_file), self.device.api)
        # For plain asv benchmarks, which make a context of their own.
        vars(sys.modules["pyopencl"])["get_platforms"] = lambda: [raw.platform]
        os.environ["PYOPENCL_CTX"] = f"0:{raw.platform.get_devices().index(raw)}"
        catalogue = load_catalogue(Path(request.benchmarks_folder) if request.benchmarks_folder else None)
        self.benchmarks = {benchmark.name: benchmark for benchmark in catalogue.benchmarks}
        return os.getpid()

    def measure(self, request: protocol.MeasureCase) -> protocol.Measurement:
        expect(request.benchmark in self.benchmarks, f"{request.benchmark} was removed from its file during the run")
        case = Case(self.benchmarks[request.benchmark], request.params)
        if request.soak_s:
            return soak(self.device, case, request.soak_s)
        return measure(self.device, case, request, self.await_turn if request.in_turns else lambda: None)

    def perform(self, request: object) -> object:
        match request:
            case protocol.ListRegistered():
                return registered_drivers()
            case protocol.CompileLoops(folders):
                self.announce(Phase.COMPILE)
                return str(prepare_loops([Path(folder) for folder in folders]))
            case protocol.DescribeDriver(library, digests_folder):
                return inventory.describe_driver(library, Path(digests_folder))
            case protocol.OpenDevice():
                return self.open(request)
            case protocol.LaunchOnce():
                with self.device.running(CaseScope()):
                    CounterKernel(self.device).verify()
                return None
            case protocol.MeasureCase():
                return self.measure(request)
            case protocol.RunProbe(key):
                with self.device.running(CaseScope()):
                    return PROBES[key](self.device)
        raise TypeError(f"{request!r} is no request")

    def answer(self, request: object) -> Reply[object] | Failure:
        try:
            return Reply(self.perform(request))
        except CaseAborted as failure:
            return Failure(failure.outcome, str(failure))
        except SetupError as error:
            return Failure(Outcome.ERROR, str(error))
        except cl.Error as error:
            return Failure(Outcome.CRASHED, f"the driver returned an error in {self.phase}: {error}")
        except (Exception, SystemExit) as error:
            # On Windows, ctypes catches a crash in the code that it called.
            if isinstance(error, OSError) and re.match(r"exception: |\[WinError -\d+\] Windows Error", str(error)):
                return Failure(Outcome.CRASHED, f"the driver crashed in {self.phase}: {error}")
            return Failure(Outcome.ERROR, str(as_error(error)))


def serve() -> None:
    """With the name of a file, it replays the requests in that."""
    system.prepare_worker()
    server = Server(Replaying(Path(sys.argv[1])) if sys.argv[1:] else Pipes())
    warnings.simplefilter("ignore", cl.CompilerWarning)
    while True:
        server.send(server.answer(server.receive()))
