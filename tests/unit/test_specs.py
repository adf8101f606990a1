"""Specs, their variables, and the layouts of prefixes."""

import pytest
from hypothesis import given, strategies as st

from clsyncbench.drivers.locate import libraries_at, search_path
from clsyncbench.drivers.spec import distinct, parse_spec
from clsyncbench.drivers.variables import without_secrets
from clsyncbench.model.outcomes import SetupError
from clsyncbench.supervisor.workspace import Loadable, Workspace


@pytest.mark.parametrize(
    ("text", "words"),
    [
        *((text, repr(text)) for text in ("intle", "intel=2025.1.1", "intel==", "pocl==7.1 --index-url x", "")),
        ("pocl>=6,,<x", "a range is written"),
        ("pocl[A=1,A=2]", "twice"),
        ("pocl[OCL_ICD_VENDORS=/x]", "no effect"),
        ("git:/src/driver", "names no revision"),
        ("git:git@host:team/driver.git", "names no revision"),
        ("git:https://me:hunter22@host", "'git:https://host' names no revision"),
        ("git:/src/driver@main", "needs --build"),
    ],
)
def test_a_wrong_spec_is_named(text, words):
    with pytest.raises(SetupError, match=words):
        parse_spec(text)


def test_a_path_is_known_by_an_alias():
    assert parse_spec("nightly=/home/someone/lib.so").alias == "nightly"
    assert "someone" not in parse_spec("/home/someone/lib.so").alias
    assert parse_spec("/old/lib.so").alias != parse_spec("/new/lib.so").alias
    assert str(parse_spec("/opt/build[2]").path) == "/opt/build[2]"
    with pytest.raises(SetupError, match="two drivers"):
        distinct(map(parse_spec, ["a=/old/lib.so", "a=/new/lib.so"]))


@pytest.mark.parametrize(
    ("text", "repository", "alias"),
    [
        ("git:/src/pocl/@v6.0", "/src/pocl", "git:pocl@v6.0"),
        ("git:git@host:team/pocl.git@release/7", "git@host:team/pocl.git", "git:pocl@release/7"),
        ("git:https://me:hunter22@host/pocl.git@main@{1}", "https://me:hunter22@host/pocl.git", "git:pocl@main@{1}"),
        (f"git:/src/pocl@{'ab' * 20}[A=1]", "/src/pocl", "git:pocl@ababababab[A=1]"),
        ("mine=git:/src/pocl@main", "/src/pocl", "mine"),
    ],
)
def test_a_commit_is_known_by_its_project_and_revision(text, repository, alias):
    spec = parse_spec(text, "make")
    assert (spec.source.repository, spec.alias, "hunter22" in spec.text) == (repository, alias, False)


def test_variables_tell_sides_apart_in_any_order():
    spec = parse_spec("pocl[POCL_AFFINITY=1, CUDA_VISIBLE_DEVICES=0,1]")
    assert spec.alias == spec.text == "pocl[CUDA_VISIBLE_DEVICES=0,1,POCL_AFFINITY=1]"
    assert spec.variables == (("CUDA_VISIBLE_DEVICES", "0,1"), ("POCL_AFFINITY", "1"))
    assert parse_spec("pocl>=6[A=1]").release("7.1") == parse_spec("pocl==7.1[A=1]")


@pytest.mark.parametrize(
    "setting",
    [
        "POCL_CACHE_DIR=private",
        "X=/home/private/x",
        "X=C:\\private",
        "LICENSE_KEY=private",
        "X=private0123456789abcdef",
    ],
)
def test_no_path_or_secret_is_in_an_alias(setting):
    assert "private" not in parse_spec(f"pocl[{setting}]").alias


def test_two_paths_differ_but_a_new_token_is_the_same_side():
    assert parse_spec("pocl[X=/a]").alias != parse_spec("pocl[X=/b]").alias
    old, new = (parse_spec(f"pocl[MY_TOKEN={value}]") for value in ("first", "second"))
    assert (old.alias, old.text) == (new.alias, "pocl")
    assert without_secrets("it was first", old.variables) == "it was (hidden)"


@given(st.dictionaries(st.from_regex(r"V[A-D]{1,3}", fullmatch=True), st.text("ab01,.-/ []", max_size=8), min_size=1))
def test_a_printed_spec_reads_back_the_same(variables):
    spec = parse_spec(f"a=/x/lib.so[{','.join(map('='.join, variables.items()))}]")
    assert dict(spec.variables) == variables
    assert parse_spec(spec.text) == spec


@pytest.mark.parametrize(
    ("library", "icd"),
    [
        ("lib64/libpocl.so.2", None),
        ("usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so", None),
        ("usr/local/lib64/intel-opencl/libigdrcl.so", "etc"),
        ("usr/lib/aarch64-linux-gnu/libMine.so.1", "usr/etc"),
        ("opt/rocm/lib/libamdocl64.so", None),
    ],
)
def test_the_usual_layouts_are_found_and_searched_first(tmp_path, library, icd):
    own = tmp_path / library
    compiler = (own.parents[1] if "intel" in library else own.parent) / "libcompiler.so"
    own.parent.mkdir(parents=True)
    own.touch()
    compiler.touch()
    if icd:
        (vendors := tmp_path / icd / "OpenCL" / "vendors").mkdir(parents=True)
        (vendors / "mine.icd").write_text(f"/{library}\n")
    assert libraries_at(tmp_path) == [str(own)]
    for given_path in (tmp_path, own):
        assert compiler.parent in search_path(given_path, str(own))


def test_a_drivers_own_variables_come_before_its_prefix_and_the_inherited_ones(tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", "/inherited")
    driver = Loadable("lib.so", None, (("LD_LIBRARY_PATH", "/own"), ("POCL_CACHE_DIR", "/mine")), (tmp_path,))
    environment = Workspace(tmp_path, print, 1, None).environment(driver, {"POCL_CACHE_DIR": "/ours"})
    assert (environment["LD_LIBRARY_PATH"], environment["POCL_CACHE_DIR"]) == (f"/own:{tmp_path}:/inherited", "/mine")
    assert search_path(tmp_path / "x.icd", "/usr/lib/x86_64-linux-gnu/libpocl.so.2") == []
