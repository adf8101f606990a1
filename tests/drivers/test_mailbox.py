"""The kernels of kernels/messages.cl, used as a user's own case would use them."""

import shutil

import pytest

from clsyncbench.host.folders import KERNELS
from tests.conftest import ROOT

SPOILED_WORD = '''
import numpy as np
from clsyncbench import Device, Samples, Sweep, case, time_launches, verify

@case(Sweep(group=[1, 32]))
def spoiled(device: Device, group: int) -> Samples:
    """A wrong word shows if it is among those that are checked, and only then."""
    data, found = device.zeros(2304), device.zeros(1)
    defines = f"STREAM WORDS=1 GROUP={group}"
    kernel = device.kernel("mine.cl", "check", data, found, 0, 0, items=group, group=group, defines=defines)
    for place, words in [(0, 1), (3, 2), (1, 40), (16, 32), (13, 2200)]:
        kernel.set(2, words)
        kernel.set(3, place)
        for wrong in {*range(64), *range(2030, 2090), *range(2190, 2220)}:
            data.write(np.arange(2304, dtype=np.uint32) ^ (np.arange(2304) == wrong))
            found.write([0])
            kernel.run()
            verify(bool(found.read()[0]) == (place <= wrong < place + words), f"word {wrong} of {place, words}")
    return time_launches(kernel)
'''
CHECK = """
#include "messages.cl"
kernel void check(global uint *data, global uint *found, uint words, uint place)
{
    if (stale_bits(data + place, words, place))
        *found = 1;
}
"""


def own_files(user, **files):
    folder = user.folder / "benchmarks"
    folder.mkdir()
    for suffix, text in files.items():
        (folder / f"mine.{suffix}").write_text(text)
    return folder


def test_a_stream_checks_each_word_wherever_its_packets_begin_and_end(user):
    own_files(user, py=SPOILED_WORD, cl=CHECK)
    assert [row["outcome"] for row in user.measure("pocl", "mine.spoiled").values()] == ["ok", "ok"]


@pytest.mark.parametrize("is_copy", [False, True])
def test_a_copy_of_the_header_is_built_for_the_device_too(user, plant, is_copy):
    kernel = '#include "portable.h"\n#ifndef GPU\n#error\n#endif\n' + (ROOT / "starter" / "example.cl").read_text()
    case = (ROOT / "starter" / "example.py").read_text().replace("example.cl", "mine.cl")
    folder = own_files(user, py=case, cl=kernel)
    if is_copy:
        shutil.copy(KERNELS / "portable.h", folder)
    assert {row["outcome"] for row in user.measure(plant("MALI"), "^mine").values()} == {"ok"}
