"""Declaring, loading and choosing cases, and a user's mistakes in doing so."""

import re
import sys

import numpy as np
import pytest

from clsyncbench.catalogue.loading import load_catalogue, users_folder
from clsyncbench.catalogue.selection import parse_axes
from clsyncbench.host.folders import KERNELS
from clsyncbench.model.declaration import Tag
from clsyncbench.model.outcomes import CaseAborted, SetupError
from clsyncbench.native import pingpong
from clsyncbench.opencl.sources import source_of
from tests.conftest import CASES, CATALOGUE

HEAD = "import numpy as np\nfrom pathlib import Path\nfrom clsyncbench import *\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write_and_load(text, name="mine.py", **files):
        (tmp_path / "benchmarks").mkdir(exist_ok=True)
        for file, content in {
            name: HEAD + text,
            **{key.replace("__", "."): value for key, value in files.items()},
        }.items():
            (tmp_path / "benchmarks" / file).write_text(content)
        return load_catalogue(tmp_path / "benchmarks")

    return write_and_load


def test_the_default_suite_is_a_chosen_set_and_a_name_selects_its_case():
    assert 100 <= sum(not case.has(Tag.LITMUS) for case in CATALOGUE.select()) <= 165
    assert len(CATALOGUE.select()) < len(CATALOGUE.select(full=True))
    for name, case in CASES.items():
        assert CATALOGUE.select([name]) == [case]
        assert case.benchmark.declaration.description


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "@case(Sweep(itmes=[1]))\ndef f(device, items=1): ...",
            "line 4: mine.f has no axis 'itmes'.*did you mean 'items'",
        ),
        ("@case()\ndef f(device, items): ...", "no value for the axis 'items'"),
        ("@case(Sweep(a=[1]), baseline={'a': 2})\ndef f(device, a): ...", "no case with a=2"),
        ("@case(Sweep(a=[1]), needs={'b=1': [Capability.PIPES]})\ndef f(device, a): ...", "no axis 'b'"),
        ("@case(needs=['pipe'])\ndef f(device): ...", "did you mean 'pipes'"),
        ("@case(Sweep(a='svm'))\ndef f(device, a): ...", r"write a=\['svm'\]"),
        ("@case(Sweep(a=range(10**12)))\ndef f(device, a): ...", "10000 cases at most"),
        ("@case\ndef f(device): ...", r"as in @case\(\)"),
        ("@case()\ndef f(device): ...\n@case()\ndef f(device): ...", "two benchmarks are named mine.f"),
        ("@case()\ndef f(device): ...\ndef track_f(): ...", "two benchmarks are named"),
        ("@case(Sweep(g=[lambda: 1, lambda: 2]))\ndef f(device, g): ...", "two cases would be named"),
        ("import no_such_module", "mine.py, line 4: ModuleNotFoundError"),
        ("def broken(:", "mine.py.*SyntaxError.*line 4"),
    ],
)
def test_a_mistake_in_a_file_is_named(load, text, words):
    with pytest.raises(SetupError, match=words):
        load(text)


@pytest.mark.parametrize(("name", "words"), [("pipes.py", "built-in family"), ("__init__.py", "is not run")])
def test_a_file_that_cannot_be_a_family_is_refused(load, name, words):
    with pytest.raises(SetupError, match=words):
        load("@case()\ndef f(device): ...", name)


def test_another_projects_benchmarks_are_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "benchmarks").mkdir()
    (tmp_path / "benchmarks" / "theirs.py").write_text("def time_sort(): ...")
    assert users_folder(None) is None
    (tmp_path / "benchmarks" / "mine.py").write_text("import clsyncbench")
    assert users_folder(None) == tmp_path / "benchmarks"


def test_any_object_can_be_an_axis_value(load):
    (case,) = load("@case(Sweep(t=[np.float32], g=[(4, 4)], k=[np.float32(2)]))\ndef f(device, t, g, k): ...").select(
        ["mine"]
    )
    assert case.name == "mine.f(t=float32, g=(4, 4), k=2.0)"
    arguments = case.benchmark.arguments_for(case.params | {"k": 3.0})
    assert (arguments["t"], arguments["g"], repr(arguments["k"])) == (np.float32, (4, 4), "np.float32(3.0)")


def test_a_path_as_an_axis_value_keeps_its_folders_out_of_the_name(load, tmp_path):
    (case,) = load("@case(Sweep(file=[Path(__file__).with_name('a.cl')]))\ndef f(device, file): ...").select(["mine"])
    assert case.name == "mine.f(file=a.cl)"
    assert case.benchmark.arguments_for(case.params) == {"file": tmp_path / "benchmarks" / "a.cl"}


def test_an_axis_takes_any_value_that_the_case_can_and_its_name_selects_it_again():
    chosen = CATALOGUE.select(axes=parse_axes(["bytes=300"]))
    assert {case.params["bytes"] for case in chosen} == {300}
    assert {case.benchmark.name for case in chosen} == {
        "pingpong.payload",
        "pingpong.copies",
        "pipes.native",
        "pipes.ring",
        "pipes.buffer",
    }
    assert CATALOGUE.select([chosen[0].name]) == chosen[:1]


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("byts=4", "did you mean 'bytes'"),
        ("bytes=301", "in steps of 4"),
        ("bytes=many", "a whole number"),
        ("wait=nap", "finish, event"),
        ("bytes", "not AXIS=VALUE"),
    ],
)
def test_a_value_that_no_case_can_take_is_refused(setting, words):
    with pytest.raises(SetupError, match=words):
        CATALOGUE.select(axes=parse_axes([setting]))


def test_a_benchmarks_source_follows_its_code_helpers_and_files_and_nothing_else(load):
    text = (
        "from ._sizes import N\ndef helper(): return 1\n@case()\ndef "
        "f(device):\n    'Doc.'\n    return helper(), N, 'k.cl'\n"
    )
    files = {"_sizes__py": "N = 1", "k__cl": '#include "h.h"\nint a;', "h__h": "int b;"}

    def source(text=text, **changes):
        return load(text, **files | changes).select(["mine.f"])[0].benchmark.source

    plain = source()
    assert (
        source(
            text.replace("Doc.", "Other.") + "# why\n@case()\ndef g(device): ...",
            k__cl='#include "h.h"\r\n  int a; // why',
        )
        == plain
    )
    changed = [
        source(text.replace("return 1", "return 2")),
        source(_sizes__py="N = 2"),
        source(k__cl="int c;"),
        source(h__h="int c;"),
    ]
    assert len({plain, *changed}) == 5


def test_headers_are_put_in_place_however_they_are_written(tmp_path):
    (tmp_path / "inc dir").mkdir()
    (tmp_path / "inc dir" / "a.h").write_text('#pragma once\n#include "a.h"\nint from_a;\n')
    (tmp_path / "k.cl").write_bytes(
        b'\xef\xbb\xbf# include <a.h> // caf\xe9\r\n/*\r\n#include "portable.h"\r\n*/\r\n#include "absent.h"\r\n'
    )
    source = source_of("k.cl", tmp_path, (tmp_path / "inc dir",))
    assert {path.name for path in source.files} == {"k.cl", "a.h"}
    assert source.text.count("int from_a;") == source.text.count('#include "absent.h"') == 1
    (tmp_path / "wide.cl").write_text("int a;", encoding="utf-16")
    with pytest.raises(CaseAborted, match="not UTF-8"):
        source_of("wide.cl", tmp_path)


def test_the_mailbox_has_one_layout_on_both_sides():
    defined = dict(re.findall(r"#define (\w+) (\w+?)u?\n", (KERNELS / "portable.h").read_text()))
    ours = pingpong.STOP, pingpong.LINE_WORDS, pingpong.DATA_OFFSET_BYTES // 4
    assert tuple(int(defined[name], 0) for name in ("STOP", "LINE_WORDS", "DATA_OFFSET_WORDS")) == ours
