"""Stands in for a worker. Its "library" is a JSON script, and it logs each slice to the file that the script names."""

import fcntl
import json
import os
import pickle
import sys
import time
from pathlib import Path

from clsyncbench.model import protocol
from clsyncbench.model.outcomes import Outcome


def send(message):
    sys.stdout.buffer.write(protocol.framed(message))
    sys.stdout.buffer.flush()


def receive():
    length = sys.stdin.buffer.read(4) or sys.exit()
    return pickle.loads(sys.stdin.buffer.read(*protocol.LENGTH.unpack(length)))


def measure(request):
    slices = []
    for number in range(6):
        if request.in_turns:
            send(protocol.Waiting())
            receive()
        if (request.params.get("wait"), number) == (script.get("fault_in"), 2):
            os.abort() if script["fault"] == "crash" else time.sleep(600)
        time.sleep(script.get("sleep_s", 0))
        with log.open("a") as file:
            print(script["name"], os.getpid(), request.params.get("wait"), file=file)
        # The host gets slower with every slice, whoever takes it.
        drift = 1 + script.get("drift", 0) * len(log.read_text().splitlines())
        slices.append(protocol.SliceSummary(1e-6 * script.get("level", 1) * drift))
    if request.in_turns:
        send(protocol.Waiting())
        receive()
    return protocol.Measurement(tuple(slices))


script = json.loads(receive().library)
log = Path(script["log"])
with log.with_suffix(f".{script['name']}").open("a") as starts:
    starts.write(".")
    if starts.tell() in script.get("failed_starts", ()):
        os.abort()
device = log.with_suffix(".lock").open("w")
try:
    fcntl.flock(device, (fcntl.LOCK_EX if script.get("exclusive") else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    send(protocol.Reply(os.getpid()))
except OSError:
    send(protocol.Failure(Outcome.CRASHED, "the device is in use"))
send(protocol.Entered(protocol.Phase.MEASUREMENT))
while request := receive():
    send(protocol.Reply(measure(request) if isinstance(request, protocol.MeasureCase) else None))
