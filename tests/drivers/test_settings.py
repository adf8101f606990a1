"""One driver under several settings, ranges of releases, and each prefix with its own libraries."""

from tests.conftest import FINISH, needs_x86
from tools.faults import SOURCE


def test_a_variable_makes_a_side_and_neither_path_nor_secret_is_stored(user):
    sides = ["pocl", f"pocl[POCL_MAX_PTHREAD_COUNT=1,POCL_CACHE_DIR={user.folder}/private,MY_TOKEN=hunter22]"]
    said = user("run", "--driver", sides[0], "--driver", sides[1], "--quick", "-b", FINISH).stdout
    plain, limited = user.runs()[0].targets
    assert (plain.group, plain.variables, limited.device.compute_units) == (limited.group, {}, 1)
    assert f"with {limited.driver} (7.1) ==" in said and "POCL_MAX_PTHREAD_COUNT=1" in limited.driver
    assert list((user.folder / "private").rglob("*.so"))
    text = next(user.results.rglob("*.json")).read_text()
    assert "private" not in text and "hunter22" not in text


def test_a_range_is_its_releases_and_says_what_it_downloads(user):
    done = user("devices", "--driver", "pocl>=7,<7.2")
    assert "pocl>=7,<7.2 is 7.1" in done.stderr and "with pocl==7.1" in done.stdout
    assert "no release of pocl<1" in user("devices", "--driver", "pocl<1", status=2).stderr


@needs_x86
def test_the_size_of_a_download_is_told_before_it_starts(user):
    user.variables["CLSYNCBENCH_CACHE"] = str(user.folder / "cache")
    said = user("compare", "intel>2025.1.0,<2025.2", status=2).stderr
    assert "is 2025.1.1. Not in the cache: 1, with 0." in said and "GB to download" in said
    assert "holds nothing" in user("cache").stdout


def test_two_prefixes_each_load_their_own_compiler(user, pocl):
    (user.folder / "compiler.c").write_text("const char *version(void) { return TEXT; }")
    build = "cc -shared -fPIC -w"
    for name in ("old", "new", "system"):
        (folder := user.folder / name / "usr" / "lib64" / "vendor").mkdir(parents=True)
        user.shell("sh", "-c", f"""{build} -DTEXT='"{name}"' -o {folder.parent}/libcompiler.so compiler.c""")
        settings = f"""-DFAULT=NONE -DREAL='"{pocl}"' '-DVERSION=({{const char *version(void); version();}})'"""
        user.shell("sh", "-c", f"{build} {settings} -o {folder}/libigdrcl.so '{SOURCE}' -L{folder.parent} -lcompiler")
    user.variables["LD_LIBRARY_PATH"] = str(folder.parent)
    devices = user.json("devices", "--driver", "old=./old", "--driver", "new=./new")
    assert [device["driver_version"] for device in devices] == ["old", "new"]
