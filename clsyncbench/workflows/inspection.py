"""`inspect`: measure one case, and keep all that is needed to see why it is slow or fails."""

import os
import pickle
import shlex
import shutil
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from clsyncbench.catalogue.benchmark import Case
from clsyncbench.drivers.resolve import Resolver
from clsyncbench.drivers.variables import without_secrets
from clsyncbench.host.contained import run_contained
from clsyncbench.host.shell import IS_WINDOWS, words_of
from clsyncbench.model.outcomes import Outcome, SetupError
from clsyncbench.model.protocol import DescribeDriver, MeasureCase, Measurement, Replay
from clsyncbench.records.registry import by_device
from clsyncbench.records.schema import Run, Target
from clsyncbench.supervisor.discovery import Survey, chosen_devices, survey_drivers
from clsyncbench.supervisor.lockstep import BUDGET_S, Lockstep
from clsyncbench.supervisor.process import MAX_TRANSCRIPT_BYTES, worker_command
from clsyncbench.supervisor.session import DeviceSession
from clsyncbench.supervisor.workspace import Loadable, Say, Workspace, exclusive_workspace
from clsyncbench.workflows.commands import inspect_command
from clsyncbench.workflows.recorder import Plan, Recorder
from clsyncbench.workflows.requests import Choice
from clsyncbench.workflows.run import SETS, Progress, had_system_driver, refuse_if_empty, title_of
from clsyncbench.workflows.settings import MAX_SOAK_S, checked_number, machine_name

# Stop where it crashes or times itself out, print every thread's stack, and go on so that Python prints its own.
GDB = [
    *("gdb", "-quiet", "-batch", "-nx", "-return-child-result"),
    *("-iex", "set debuginfod enabled off", "-iex", "set auto-load python-scripts off"),
    *("-ex", "set print thread-events off", "-ex", "set print frame-arguments presence"),
    *("-ex", "handle SIGALRM stop print", "-ex", "run", "-ex", "thread apply all -ascending backtrace 24"),
    *("-ex", "handle all nostop noprint", "-ex", "continue", "--args"),
]
# Of a deadline, for a replay in all. It times itself out long before, unless the process cannot run at all.
REPLAY_DEADLINES = 60


@dataclass(frozen=True, kw_only=True)
class InspectRequest(Choice):
    """`under` is a command that the case's loop then runs under, for so many `seconds`."""

    drivers: Sequence[str] = ()
    under: str = ""
    seconds: float = 5.0
    machine: str | None = None


@dataclass
class Evidence:
    """Of one driver on one device, or of one that gave none. `measurements` go by set of workers."""

    name: str
    target: Target | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    measurements: dict[int, Measurement] = field(default_factory=dict)


@dataclass(frozen=True)
class Inspection:
    case: str
    command: str
    run: Run
    sides: list[Evidence]


def _replay_command(workspace: Workspace, driver: Loadable, replay: Replay) -> list[str]:
    (file := workspace.new_folder() / "replay").write_bytes(pickle.dumps(replay))
    return [*worker_command(driver.python), str(file)]


def _stacks(workspace: Workspace, driver: Loadable, replay: Replay, caches: dict[str, str], tries: int) -> bytes:
    """Run it again until it fails, under gdb if there is one."""
    debugger, output = GDB if shutil.which("gdb") and not IS_WINDOWS else [], workspace.new_folder() / "stacks"
    workspace.say(f"Running it again {'under gdb ' if debugger else ''}to find the place")
    command, environment = _replay_command(workspace, driver, replay), workspace.environment(driver, caches)
    # gdb has a Python of its own, which the driver's variables must not reach.
    settings = [f"{name}={value}" for name, value in environment.items() if os.environ.get(name) != value]
    unset = [f"--unset={name}" for name in os.environ.keys() - environment.keys()]
    wrapper = ["-iex", f"set exec-wrapper {shlex.join(['env', *unset, *settings])}"]
    for _ in range(tries):
        with output.open("wb") as file:
            status = 1
            with suppress(subprocess.TimeoutExpired):
                status = run_contained(
                    [debugger[0], *wrapper, *debugger[1:], *command] if debugger else command,
                    os.environ if debugger else environment,
                    REPLAY_DEADLINES * workspace.deadline_s,
                    file,
                )
        if status:
            advice = b"" if debugger or IS_WINDOWS else b"Install gdb to get the driver's own stacks too.\n\n"
            return advice + output.read_bytes()[-MAX_TRANSCRIPT_BYTES:]
    return f"It did not fail again, in {tries} processes.\n".encode()


def _run_under(tool: Sequence[str], session: DeviceSession, case: Case, seconds: float) -> None:
    """The tool has the terminal, and Ctrl-C is meant for it."""
    workspace, driver = session.workspace, session.found.loadable
    request = MeasureCase(case.benchmark.name, case.params, BUDGET_S, soak_s=seconds)
    command = _replay_command(workspace, driver, Replay((session.opening, request), deadline_s=None))
    workspace.say(f"Running {case.name} for {seconds:g} s under {tool[0]}, on {session.found.title}")
    handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        subprocess.run([*tool, *command], env=workspace.environment(driver, session.caches), check=False)
    finally:
        signal.signal(signal.SIGINT, handler)


def _output_of(workspace: Workspace, driver: Loadable) -> bytes:
    return workspace.transcripts[driver].read_bytes()


def _without_secrets(files: dict[str, bytes], driver: Loadable) -> dict[str, bytes]:
    variables = [*os.environ.items(), *driver.variables]
    return {name: os.fsencode(without_secrets(os.fsdecode(text), variables)) for name, text in files.items()}


def _evidence(lockstep: Lockstep, case: Case) -> Iterator[Evidence]:
    for side, (session, target) in enumerate(zip(lockstep.sessions, lockstep.targets(), strict=True)):
        workspace, driver, (result,) = session.workspace, session.found.loadable, target.results
        said = {"driver-output.txt": _output_of(workspace, driver)}
        if result.outcome in (Outcome.CRASHED, Outcome.TIMEOUT):
            request = MeasureCase(case.benchmark.name, case.params, BUDGET_S)
            replay = Replay((session.opening, request), workspace.deadline_s)
            said["stacks.txt"] = _stacks(workspace, driver, replay, session.caches, SETS)
        programs = {f"kernels/{path.name}": path.read_bytes() for path in session.programs.glob("*-*.*")}
        kept = {number: one for (number, whose), one in (lockstep.kept or {}).items() if whose == side}
        yield Evidence(session.found.title, target, _without_secrets(said, driver) | programs, kept)


def _evidence_of_no_device(workspace: Workspace, survey: Survey, plan: Plan) -> Iterator[Evidence]:
    for name, driver in survey.unloadable.items():
        replay = Replay((DescribeDriver(driver.library, str(workspace.digests)),), workspace.deadline_s)
        said = {
            "driver-output.txt": _output_of(workspace, driver),
            "stacks.txt": _stacks(workspace, driver, replay, {}, 1),
        }
        yield Evidence(name, files=_without_secrets(said, driver))
    unbuilt = {problem.spec for problem in survey.problems if problem.build_log is not None}
    for spec in plan.specs:
        if spec.source and spec.alias in unbuilt:
            log = {"build.log": workspace.builds.log_of(spec.source).read_bytes()}
            yield Evidence(spec.alias, files=_without_secrets(log, Loadable("")))


def _tool(text: str) -> list[str]:
    try:
        words = words_of(text)
    except ValueError as error:
        raise SetupError(f"--under {text!r}: {error}") from None
    if words and not shutil.which(words[0]):
        raise SetupError(f"--under: there is no program {words[0]!r}")
    return words


def inspect(request: InspectRequest, say: Say, progress: Progress) -> Inspection:
    (case, *more), folder = request.cases()
    if more:
        raise SetupError(f"inspect takes one case, and {len(more) + 1} are chosen; try '{case.name}'")
    tool, seconds = _tool(request.under), checked_number("--seconds", request.seconds, MAX_SOAK_S)
    specs, machine = Resolver(say, request.build).drivers(request.drivers), machine_name(request.machine)
    with exclusive_workspace(say, request.deadline, folder) as workspace:
        workspace.keeps_output = True
        plan = Plan([case], specs, workspace.new_folder(), machine, chosen=True, device=request.device)
        survey = survey_drivers(workspace, specs, lambda: had_system_driver(request.results, machine))
        devices = chosen_devices(survey, request.device)
        if tool and len(devices) > 1:
            raise SetupError(f"--under takes one driver on one device, of: {'; '.join(one.title for one in devices)}")
        recorder, sides = Recorder(plan, survey), list(_evidence_of_no_device(workspace, survey, plan))
        for number, group in enumerate(by_device(devices), 1):
            with Lockstep([DeviceSession(workspace, found) for found in group], [case], number) as lockstep:
                lockstep.kept, step = {}, progress(title_of(group), SETS)
                recorder.devices.append(lockstep)
                for _ in range(SETS):
                    lockstep.run_set([case.name], BUDGET_S, step)
                sides += _evidence(lockstep, case)
                for session in lockstep.sessions if tool else ():
                    _run_under(tool, session, case, seconds)
        (run,) = recorder.runs(complete=True)
    if not sides:
        refuse_if_empty(run)
    pinned = [spec.at_commit(spec.source.commit) if spec.source else spec for spec in specs]
    return Inspection(case.name, inspect_command(pinned, case.name, request.measuring_options), run, sides)
