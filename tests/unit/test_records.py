import csv
import io
import json
import shutil

import pytest
from hypothesis import given, strategies as st
from msgspec.structs import replace

import clsyncbench
from clsyncbench.model.outcomes import Outcome
from clsyncbench.model.text import publishable, slug
from clsyncbench.records import rows, store
from clsyncbench.reports import units
from tests.conftest import CASES, CATALOGUE, FINISH, ROOT
from tools import synthetic

CASE = CASES[FINISH]
REFERENCE = ROOT / "results"


def a_run(night=0, text="Card", **changes):
    results = [
        synthetic.result(CASE, [1e-6] * 10),
        synthetic.no_number(CATALOGUE.select(["pyopencl"])[0], Outcome.WRONG, text),
    ]
    return synthetic.run(night, synthetic.target(results, synthetic.device(name=text)), **changes)


@given(text=st.text(max_size=30), machine=st.text(max_size=300))
def test_a_record_comes_back_whole_and_stays_in_its_folder(tmp_path_factory, text, machine):
    folder, run = tmp_path_factory.mktemp("results"), a_run(text=text, machine=machine, label=text)
    assert store.save(folder, run).parent.parent == folder
    assert list(store.read_runs(folder, pytest.fail)) == [run]


@given(st.integers(0, 900))
def test_a_record_cut_anywhere_is_unreadable(tmp_path_factory, length):
    path = store.save(tmp_path_factory.mktemp("results"), a_run())
    path.write_bytes(path.read_bytes()[:length])
    assert isinstance(store.read_run(path), store.Unreadable)


@given(st.text(), st.text())
def test_different_texts_get_different_file_names(first, second):
    assert (slug(first) == slug(second)) == (first == second)


@given(st.text(max_size=20))
def test_no_csv_cell_is_a_formula_and_every_row_is_whole(text):
    out = io.BytesIO()
    rows.write_csv([a_run(text=f"={text}", label=text)], out)
    header, *cells = csv.reader(io.StringIO(out.getvalue().decode(), newline=""))
    assert [len(row) for row in cells] == [len(header)] * 2
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for row in cells for cell in row)


def test_a_record_saved_again_on_windows_reads_the_same(tmp_path):
    path = store.save(tmp_path, run := a_run())
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), encoding="utf-8-sig", newline="\r\n")
    assert store.read_run(path) == run


def test_bad_files_are_named_and_the_rest_is_read(user):
    (path,) = user.store(a_run())
    good = path.read_text()
    bad = {
        "foreign": ('{"name": "something else"}', "not a clsyncbench record"),
        "cut": (good[:300], "not whole JSON"),
        "newer": (good.replace('"format":2', '"format":12'), "upgrade clsyncbench"),
        "negative": (good.replace('"median_s":1e-6', '"median_s":-1'), "median_s"),
        "deep": ('{"a":' + "[" * 100_000, "not whole JSON"),
        "huge": (" " * (store.MAX_BYTES + 1), "32 MiB"),
    }
    for name, (content, _) in bad.items():
        path.with_name(f"{name}.json").write_text(content)
    done = user("export")
    assert len(json.loads(done.stdout)) == 2
    for name, (_, words) in bad.items():
        assert any(f"{name}.json" in line and words in line for line in done.stderr.splitlines())
    with pytest.warns(UserWarning, match="is left out"):
        assert len(clsyncbench.load(user.results)) == 2


def test_folders_merge_by_copying(user):
    run = a_run(1)
    store.save(user.folder / "elsewhere", replace(run, complete=False))
    store.save(user.folder / "elsewhere", a_run(0, machine="other"))
    (path,) = user.store(run)
    shutil.copytree(user.folder / "elsewhere", user.results, dirs_exist_ok=True)
    shutil.copy(path, path.with_name("a copy.json"))
    assert [(run.machine, run.complete) for run in user.runs()] == [("other", True), ("made-up", True)]


def test_json_csv_and_the_frame_hold_the_same_table(user):
    exported = json.loads(user("export", "--format", "json", "--results", REFERENCE).stdout)
    sheet = list(csv.DictReader(io.StringIO(user("export", "--format", "csv", "--results", REFERENCE).stdout)))
    frame = clsyncbench.load(REFERENCE)
    assert {"run", "machine", "device", "driver", "driver_version", "benchmark", "params"} <= set(exported[0])
    assert {"outcome", "reason", "median_s", "ci_low_s", "ci_high_s", "p99_s", "cpu_s", "processes"} <= set(exported[0])
    assert list(exported[0]) == list(sheet[0]) == list(frame.columns)
    assert (
        [row["params"] for row in exported] == [json.loads(row["params"]) for row in sheet] == frame["params"].tolist()
    )
    medians = [row["median_s"] or 0 for row in exported]
    assert medians == [float(row["median_s"] or 0) for row in sheet] == frame["median_s"].fillna(0).tolist()


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("/home/Jo Doe/.cache/x/libfoo.so: no; see https://user:pw@index.example/simple/", "libfoo.so: no; see <url>"),
        ("options: -I/home/jo/project/include -L/opt/jo/lib -isystem/home/jo", "options: -Iinclude -Llib -isystem~"),
        ("in '/home/jo/' and ~jo/src/a.cl:3:1, FOO=/tmp/jo/b", "in '~' and a.cl:3:1, FOO=b"),
        ("/home/jo/a.h and /home/jo/b.h differ", "a.h and b.h differ"),
        *[
            (words, words)
            for words in ("x = a / b / c; /* why */ y /2/ z", "read/write and /or/ both", "a /= 2; // no/yes")
        ],
    ],
)
def test_a_published_reason_loses_its_folders_and_addresses_and_nothing_else(said, kept):
    assert publishable(said) == kept


def test_no_name_reaches_a_log_as_a_command(user):
    user.store(a_run(text="::error::boo ##[error]boo"))
    for command, status in (
        ("check", 1),
        ("report --format text", 0),
        ("report --format markdown", 0),
        ("check --json", 1),
    ):
        said = user(*command.split(), status=status).stdout
        assert "boo" in said and "##[" not in said
        assert not any(line.lstrip().startswith("::") for line in said.splitlines())


@pytest.mark.parametrize("command", ["export", "export --format csv", "report --format text", "list --full --json"])
def test_output_cut_short_by_head_is_no_error_and_no_regression(user, command):
    shutil.copytree(REFERENCE, user.results)
    done = user.shell("bash", "-c", f"clsyncbench {command} | head -c 10; exit ${{PIPESTATUS[0]}}", status=141)
    assert done.stderr == ""


def test_digits_do_not_outrun_the_interval():
    assert units.duration_within(4.5678e-6, 4.5e-6, 4.6e-6) == "4.57 µs"
    assert units.duration_within(4.5678e-6, 3e-6, 9e-6) == units.duration_within(4.5678e-6, None, None) == "4.6 µs"
    assert units.duration(999.7e-9, 3) == "1.00 µs"
    assert units.rate(2.54e9, "B") == "2.5 GB/s"
