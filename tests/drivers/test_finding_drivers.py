"""Specs, the system's drivers, and the doctor."""

import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.conftest import FINISH, OCLGRIND, needs_x86


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "-b", "("], "not a regular expression"),
        (["run", "-b", "nothing-like-it"], "matches no case"),
        (["run", "--quick", "--full"], "choose one"),
        (["run", "--soak", "1"], "one case"),
        (["run", "--soak", "nan"], "not a number"),
        (["run", "--label", "x" * 500], "at most 200"),
        (["run", "--driver", "pocl", "--device", "abacus"], "matches none of"),
        (["run", "--driver", "system"], "no OpenCL driver is installed"),
        (["run", "--driver", "~nosuchuser/x.so"], "no such user"),
        (["report", "--format", "text", "--output", "x"], "redirect"),
        (["check", "--max-age", "soon"], "36h"),
    ],
)
def test_a_usage_error_says_what_is_wrong(user, arguments, words):
    assert words in user(*arguments, status=2).stderr


def test_an_icd_file_saved_on_windows_and_a_prefix_both_load(user, pocl):
    (user.folder / "my driver.icd").write_bytes(b"\xef\xbb\xbf" + pocl.encode() + b" \r\n\r\n")
    devices = user.json(
        "devices", "--driver", "file=my driver.icd", "--driver", f"prefix={pocl.rpartition('/lib/')[0]}"
    )
    assert [(device["driver"], device["driver_version"]) for device in devices] == [
        ("file", "7.1"),
        ("prefix", "7.1"),
    ]
    (user.folder / "wide.icd").write_text(pocl, encoding="utf-16")
    assert "UTF-8" in user("devices", "--driver", "wide.icd", status=2).stdout


@needs_x86
def test_the_default_driver_stands_in_only_where_there_never_was_one(user, pocl):
    quick = ("run", "--quick", "-b", FINISH)
    assert [row["driver"] for row in user.json(*quick)] == ["intel"]
    (user.vendors / "pocl.icd").write_text(pocl)
    assert [row["driver"] for row in user.json(*quick)] == ["system:pocl"]
    user("check")
    (user.vendors / "pocl.icd").unlink()
    assert "had a system driver before" in user(*quick, status=2).stderr
    assert "system:pocl" in user("check", status=1).stdout


def test_a_library_with_no_icd_file_is_found_and_can_be_named_bare(user, plant):
    plant().rename(user.temporary / "libnvidia-opencl.so.1")
    user.variables["LD_LIBRARY_PATH"] = str(user.temporary)
    assert [row["driver"] for row in user.json("run", "--quick", "-b", FINISH)] == ["system:pocl"]
    assert [one["driver"] for one in user.json("devices", "--driver", "libnvidia-opencl.so.1")] == [
        "libnvidia-opencl.so.1"
    ]
    assert "cannot open" in user("devices", "--driver", "libnone.so.1", status=2).stdout


@needs_x86
def test_drivers_inside_pyopencl_and_conda_are_the_systems_and_never_anothers(user, plant):
    # As after `pip install 'pyopencl[pocl]'`.
    package = shutil.copytree(Path(find_spec("pyopencl").origin).parent, user.folder / "site" / "pyopencl")
    plant().rename(package / ".libs" / "libpocl-1234.so")
    (package / ".libs" / "pocl.icd").write_text("libpocl-1234.so")
    (vendors := user.folder / "conda/etc/OpenCL/vendors").mkdir(parents=True)
    (vendors / "simulator.icd").write_text(OCLGRIND)
    user.variables |= {"PYTHONPATH": str(package.parent), "CONDA_PREFIX": str(user.folder / "conda")}
    assert [one["platform"] for one in user.json("devices", "--driver", "intel")] == ["Intel(R) OpenCL"]
    user.variables["OCL_ICD_VENDORS"] = ""
    with user.start("clsyncbench", "devices") as process:  # This machine's own drivers decide its status.
        said = process.communicate()[0]
    assert "with system:oclgrind" in said and "driver 7.1," in said and "RUSTICL_ENABLE" in said


def test_a_path_that_has_gone_is_recorded_without_its_folders(user, pocl):
    user.measure(f"nightly={user.folder}/some folder/gone.so", FINISH, options=("--quick", "--driver", pocl), status=1)
    (run,) = user.runs()
    assert (len(run.targets), run.problems[0].driver) == (1, "nightly")
    assert "folder" not in run.problems[0].reason
    user("check", status=1)


def test_the_doctor_explains_each_registration_and_ends_with_a_method(user, pocl):
    (user.folder / "needs.c").write_text("int absent(void); int present(void) { return absent(); }")
    (user.folder / "absent.c").write_text("int absent(void) { return 0; }")
    user.shell("sh", "-c", "cc -shared -o libabsent.so absent.c && cc -shared -fPIC -o needs.so needs.c -L. -labsent")
    registered = {
        "a": pocl,
        "b": pocl,
        "stale": "/gone/libgone.so",
        "needy": user.folder / "needs.so",
        "empty": "",
        "libm": "libm.so.6",
    }
    for name, library in registered.items():
        (user.vendors / f"{name}.icd").write_text(f"{library}\n")
    said = user("doctor", status=1).stdout
    for words in (
        "duplicate of system:a.icd",
        "a stale .icd",
        "libabsent.so: cannot open",
        "not an OpenCL driver",
        "empty.icd",
    ):
        assert words in said
    assert "guaranteed" in said and "observed here" in said
    assert "What this device reorders" in said
    advised = shlex.split(said.splitlines()[-1])
    assert advised[:2] == ["clsyncbench", "example"] and "run.sh" in user.shell(*advised).stdout


def test_the_doctors_command_names_the_device_that_was_chosen(user, pocl):
    (user.vendors / "pocl.icd").write_text(pocl)
    user.variables["POCL_DEVICES"] = "basic pthread"
    advised = shlex.split(user("doctor", "--device", "single-threaded").stdout.splitlines()[-1])
    assert "single-threaded" in user.shell(*advised).stdout


def test_the_doctor_sees_planted_faults(user, plant):
    def findings(driver, status=0):
        return {
            key: found["answer"]
            for key, found in user.json("doctor", "--driver", driver, status=status)["targets"][0]["findings"].items()
        }

    sound = findings(plant())
    assert (sound["timestamps"], sound["finish_waits"], sound["beside_host"]) == ("yes", "yes", "yes")
    assert findings(plant("EARLY_AFTER_FLUSH"), status=1)["finish_waits"] == "no"
    assert findings(plant("WRONG_TIMESTAMPS"))["timestamps"] == "no"
    assert findings(plant("NO_SVM_ATOMICS"))["visibility/svm/atomic"] == "unsupported"
    user.variables["POCL_DEVICES"] = "basic"
    assert findings("pocl")["beside_host"] == "no"
