import ctypes
import json

import pytest

from clsyncbench.native import opencl
from clsyncbench.native.language import EXTERNALS
from tools import methods

LOOP = "for a in b:\n    for c in d:\n        work()\n    end_sample(watch)\n"


def test_each_change_that_can_move_a_number_has_a_decision_about_method_versions():
    assert methods.current() == json.loads(methods.DECIDED.read_text()), methods.__doc__


def test_build_options_placement_and_aggregation_are_watched():
    watched = {
        "clsyncbench/opencl/programs.py",
        "clsyncbench/host/placement.py",
        "clsyncbench/supervisor/accumulator.py",
    }
    assert watched <= methods.current()["sources"].keys()


@pytest.mark.parametrize(
    ("name", "text", "reworded", "changed"),
    [
        ("a.cl", "x = 1;", "x  = 1; /* why */", "x = 2;"),
        ("a.cl", "#define A 1\n+ 2", "#define A 1 // why\n  + 2", "#define A 1 + 2"),
        ("a.py", '"A."\nx = 1', '"B."\nx  = 1  # why', '"A."\nx = 0'),
        ("a.py", "x = (a + b) * c", "x = ((a + b) * c)", "x = a + b * c"),
        ("a.py", LOOP, LOOP.replace("    ", "\t"), LOOP.replace("    end_sample", "        end_sample")),
    ],
)
def test_only_a_change_of_code_needs_a_decision(tmp_path, name, text, reworded, changed):
    digests = []
    for content in (text, reworded, changed):
        (tmp_path / name).write_text(content)
        digests.append(methods.digest_of(tmp_path / name))
    assert digests[0] == digests[1] != digests[2]


def test_a_digest_is_the_one_that_python_3_11_gives(tmp_path):
    """Otherwise a newer Python would pass for an edit of each user's case, and start its baseline anew."""
    code = "def f(a, *b):\n    import os\n    from . import c\n\n    class D: ...\n\n    return f'{a!r:>3}', {**c}\n"
    (tmp_path / "a.py").write_text(code)
    assert methods.digest_of(tmp_path / "a.py") == "457931c15f42"


def test_flags_are_64_bits_wide_in_any_process():
    assert EXTERNALS[opencl.clEnqueueMapBuffer][4] is EXTERNALS[opencl.clEnqueueSVMMap][3] is ctypes.c_uint64
