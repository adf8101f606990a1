"""The site in real browsers, from file:// under a sub-path."""

import functools
import http.server
import json
import shutil
import threading
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree

import pytest
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from playwright.sync_api import expect, sync_playwright

from clsyncbench.model.outcomes import Outcome
from tests.conftest import CASES, EVENT, FINISH, FROZEN, User
from tools import synthetic

HOSTILE = "<img src=x onerror=alert(1)></script>$\\frac{$ | [a](b) ../\x1b[2J"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


LOCAL = ("file:", "blob:", "data:", "http://127.0.0.1:")
# What Chromium says of a file that was still on its way when a test went to another page.
LEFT_THE_PAGE = "net::ERR_ABORTED"
PHONE = {"width": 380, "height": 800}
POLL, MAP = "roundtrip.launch(wait=poll)", "roundtrip.launch(wait=map)"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def author(tmp_path_factory):
    """The reference runs, and a made-up machine with hostile names, whose driver changes twice.

    The first change brings a step and a failure, and last night's a larger step.
    """
    user = User(tmp_path_factory.mktemp("site"))
    shutil.copytree(FROZEN / "format1", user.results)

    def steady(name, level_s, **changes):
        return synthetic.result(CASES[name], [level_s * (1 + index / 500) for index in range(10)], **changes)

    for night in range(12):
        results = [
            steady(FINISH, 1e-6 * (1 + (night >= 8))),
            steady(MAP, 760e-6 if night == 11 else 1e-6),
            steady(EVENT, 1e-6, version=99),
            synthetic.no_number(CASES[POLL], Outcome.BUILD_FAILED, HOSTILE) if night >= 8 else steady(POLL, 1e-6),
            steady(POLL, 1e-6, params={"wait": HOSTILE}),
        ]
        device = synthetic.device(name=HOSTILE, driver_version=f"1.{9 + (night >= 8) + (night >= 11)}")
        user.store(synthetic.run(night, synthetic.target(results, device), label=HOSTILE))
    user.store(synthetic.run(12, synthetic.target(results, device), mode="quick"))
    user("report", "--output", "a sub/path")
    return user


@pytest.fixture
def site(author):
    return author.folder / "a sub" / "path"


@pytest.fixture
def troubles():
    """What goes wrong in the browser. A test that expects something takes it out."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def page(troubles):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET, timeout=120_000)
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
        page.on("request", lambda request: request.url.startswith(LOCAL) or troubles.append(request.url))
        page.on("requestfailed", lambda request: request.failure == LEFT_THE_PAGE or troubles.append(request))
        for event in ("pageerror", "dialog"):
            page.on(event, troubles.append)
        yield page


def pages_of(site):
    paths = [*site.glob("*.html"), *site.glob("devices/*.html")]
    assert len(paths) > 10
    return paths


def choose_line(page, text):
    page.select_option("#line", page.locator("#line option", has_text=text).first.get_attribute("value"))


def choose_columns(page, site, *titles):
    page.goto((site / "compare.html").as_uri() + "?show=")
    for title in titles:
        page.locator("#choices").get_by_label(title).first.check()


def row(page, case):
    return page.locator(f'#verdicts tr[data-case="{case}"]')


def test_every_page_loads_is_readable_on_a_phone_and_links_only_to_what_is_there(site, page):
    page.set_viewport_size(PHONE)
    text_of = functools.cache(Path.read_text)
    for path in pages_of(site):
        page.goto(path.as_uri())
        if "<figure" in text_of(path):
            expect(page.locator(".main-svg").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path
        heights = page.evaluate("[...document.querySelectorAll('.main-svg text')].map(one => one.getBBox().height)")
        assert all(height == 0 or height >= 12 for height in heights), path
        edges = "[...document.querySelectorAll('tbody :is(th, td)')].map(one => one.getBoundingClientRect().right)"
        assert max(page.evaluate(edges)) <= PHONE["width"], path
        for link in map(urlparse, set(page.evaluate("[...document.links].map(link => link.href)"))):
            target = Path(unquote(link.path))
            assert link.scheme == "file" and target.is_relative_to(site) and target.is_file(), link
            assert not link.fragment or f'id="{link.fragment}"' in text_of(target), link


def test_firefox_draws_every_page_and_answers_a_choice(site, tmp_path):
    log = tmp_path / "firefox.log"
    firefox = Marionette(bin=shutil.which("firefox-esr"), headless=True, port=0, gecko_log=str(log), workspace=tmp_path)
    try:
        firefox.start_session()
        firefox.timeout.implicit = 120
        find = functools.partial(firefox.find_element, "css selector")
        for path in (site / "index.html", next(site.glob("devices/*H100*.html")), site / "history.html"):
            firefox.navigate(path.as_uri())
            assert find(".main-svg .point").rect["width"] > 0
        assert find("#case").text == POLL
        find("#nights").send_keys(Keys.HOME)
        assert "1996-01-01" in find("#point").text
        firefox.navigate((site / "compare.html").as_uri())
        find("#filter").send_keys("launch(wait=finish)")
        assert "9.94 µs" in find(f'#verdicts tr[data-case="{FINISH}"]:only-child').text
    finally:
        firefox.quit(in_app=False)
        firefox.cleanup()
        firefox.instance.profile.cleanup()
    assert [line for line in log.read_text().splitlines() if "JavaScript error: file:" in line] == []


def test_the_comparison_can_be_chosen_filtered_and_linked_to(site, page):
    choose_columns(page, site, "1.9 on made-up", "1.11 on made-up")
    expect(page.locator(".counts")).to_have_text("2 slower, 1 work on one side only, 2 undecided.")
    cases = page.locator("#verdicts tr[data-verdict=slower]").evaluate_all("rows => rows.map(row => row.dataset.case)")
    assert cases == [MAP, FINISH]
    page.fill("#filter", "launch map")
    expect(page.locator("#verdicts tbody tr")).to_have_count(1)
    expect(row(page, MAP)).to_contain_text("760× slower")
    page.select_option("#baseline", index=1)
    expect(row(page, MAP)).to_contain_text("760× faster")
    page.goto(page.url)
    expect(row(page, MAP)).to_contain_text("760× faster")

    page.get_by_label("(--quick) on made-up").check()
    expect(page.locator("#verdicts")).to_contain_text("a quick run against a default run")
    choose_columns(page, site, "H100", "1.11 on made-up")
    expect(row(page, EVENT)).to_contain_text("different methods (versions 1 and 99)")
    page.goto((site / "compare.html").as_uri() + "?show=gone")
    expect(page.locator("#troubles")).to_contain_text("that the site no longer has")


def test_the_comparisons_marks_are_the_verdicts_of_compare_runs(user, page):
    """One real run of each of two drivers, so that the page and the command see the same results."""
    runs = {}
    for path in sorted((FROZEN / "format1").glob("*/*.json")):
        record = json.loads(path.read_text())
        if record["mode"] == "default" and len(record["targets"]) == 1:
            runs[record["targets"][0]["spec"]] = path
    paths = [runs["intel==2025.1.1"], runs["intel==2026.2.1"]]
    for path in paths:
        (user.results / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, user.results / path.parent.name)
    user("report", "--no-asv")
    with user.start("clsyncbench", "compare", "--runs", *paths, "--json") as command:
        told = {one["case"]: one["verdict"] for one in json.load(command.stdout) if one["ratio"]}
    choose_columns(page, user.folder / "site", "2025.1.1", "2026.2.1")
    expect(row(page, FINISH)).to_have_count(1)
    marks = dict(
        page.locator("tr[data-case]").evaluate_all("rows => rows.map(({dataset}) => [dataset.case, dataset.verdict])")
    )
    assert len(told) > 50 and len(set(told.values())) > 1
    assert {case: marks[case] for case in told} == told
    assert {case for case in marks if marks[case] in ("slower", "faster")} <= told.keys()


def test_devices_are_drawn_together_and_the_chart_can_be_saved(site, page):
    choose_columns(page, site, "H100", "intel==2026.2.1")
    expect(page.locator("#together .legendtext")).to_have_count(2)
    expect(row(page, "pingpong.slots(memory=mapped, slots=16)")).to_contain_text("stands in for SVM")
    saved = {}
    for kind in ("SVG", "PNG"):
        with page.expect_download() as download:
            page.get_by_role("button", name=f"Save as {kind}").click()
        saved[kind] = download.value.path().read_bytes()
    assert "H100" in "".join(ElementTree.fromstring(saved["SVG"]).itertext())
    assert saved["PNG"].startswith(b"\x89PNG") and len(saved["PNG"]) > 20_000


def test_the_history_opens_on_a_failure_and_last_nights_change_and_tells_of_each_run(site, page):
    page.goto((site / "history.html").as_uri())
    expect(page.locator("#case")).to_have_text(POLL)
    assert page.locator("#glance tbody th").all_inner_texts()[:3] == [POLL, MAP, FINISH]
    page.locator("#glance").get_by_role("link", name=FINISH).click()
    expect(page.locator("#events")).to_contain_text("driver 1.9 → 1.10")
    expect(page.locator("#events")).to_contain_text("a step to 2.00×")
    expect(page.locator("#versions .xtick")).to_have_text(["1.9", "1.10", "1.11"])
    page.locator("#nights").press("Home")
    for fact in ("1.01 µs", "run 19960101T", "label <img src=x", "1996-01-01", "driver 1.9"):
        expect(page.locator("#point")).to_contain_text(fact)
    page.locator("#nights .point").nth(9).click(force=True)
    expect(page.locator("#point")).to_contain_text("1996-01-10")
    page.locator("#glance").get_by_role("link", name=POLL).click()
    expect(page.locator("#point")).to_contain_text("build_failed")

    choose_line(page, "H100")
    expect(page.locator("#point")).to_contain_text("driver 580")
    expect(page.locator("#case")).to_have_text(POLL)


def test_the_history_says_what_it_cannot_show(site, page, troubles, tmp_path):
    copy = shutil.copytree(site, tmp_path / "copy", ignore=shutil.ignore_patterns("history-*H100*", "asv*"))
    address = (copy / "history.html").as_uri()
    for query, said in (("?line=gone", "does not have"), ("?case=gone", "no history of gone")):
        page.goto(address + query)
        expect(page.locator("#troubles")).to_contain_text(said)
        expect(page.locator("#nights")).to_be_hidden()
    page.goto(address)
    expect(page.locator("#nights")).to_be_visible()
    choose_line(page, "H100")
    expect(page.locator("#troubles")).to_contain_text("could not be loaded")
    expect(page.locator("#nights")).to_be_hidden()
    assert any("history-" in str(trouble) for trouble in troubles)
    troubles.clear()


def test_the_overview_draws_all_devices_and_its_table_sorts(site, page):
    page.goto((site / "index.html").as_uri())
    expect(page.locator(".chart h2")).to_have_text(["Launches", "Ping-pong", "Pipes", "64-bit indices"])
    rows = page.locator("#headlines tbody tr")
    launches = rows.locator("td[data-label='Launch and clFinish'][data-rank]")
    assert launches.count() >= 10
    expect(page.locator(".chart").first.locator(".point")).to_have_count(launches.count())
    names = rows.locator("th").all_inner_texts()
    assert len(set(names)) == len(names) and all(rows.locator("td").all_inner_texts())
    button = page.get_by_role("button", name="Launch and clFinish")
    for sign in (1, -1):
        button.press("Enter")
        ranks = [sign * float(cell.get_attribute("data-rank")) for cell in launches.all()]
        assert ranks == sorted(ranks)
        expect(button).to_be_focused()


def test_the_dark_theme_reaches_the_charts(site, page):
    colours = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        page.goto((site / "index.html").as_uri())
        colours.append(page.locator(".main-svg").first.evaluate("one => getComputedStyle(one).backgroundColor"))
        assert colours[-1] == page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert colours[0] != colours[1]


def test_the_markdown_link_reads_correctly_from_a_plain_server(site, page):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.route("**/favicon.ico", lambda route: route.fulfill(body=""))
        page.goto(f"http://127.0.0.1:{server.server_port}/devices/{next(site.glob('devices/*H100*.html')).name}")
        page.get_by_role("link", name="Markdown").click()
        expect(page.locator("pre")).to_contain_text(" µs")
        server.shutdown()


def test_the_front_page_shows_the_regression_and_names_stay_text(author, site, page):
    page.goto((site / "index.html").as_uri())
    expect(page.locator("tr", has_text="slower 2.")).to_contain_text(FINISH)
    page.get_by_role("link", name="<img src=x").click()
    expect(page.locator("h1")).to_contain_text("<img src=x onerror=alert(1)></script>")
    assert "\x1b" not in author("report", "--format", "text", "--device", "made-up").stdout
    pasted = author("report", "--format", "markdown", "--device", "made-up").stdout
    assert "\\<img" in pasted and " <img" not in pasted and "[a](b)" not in pasted


def test_the_publisher_can_choose_and_rename_what_is_shown(author):
    renames = ["--rename", "h100-host", "Lab 1", "--rename", "NVIDIA H100 80GB HBM3", "Our card"]
    author("report", *renames, "--device", "Lab 1", "--hide", "pocl", "--output", "chosen")
    texts = [
        f"{path} {path.read_text()}"
        for path in (author.folder / "chosen").rglob("*")
        if path.suffix in (".html", ".txt", ".json") or path.parent.name == "data"
    ]
    assert any("Our card with" in text for text in texts)
    assert [text[:200] for text in texts if any(name in text for name in ("EPYC", "pocl", "h100-host"))] == []
    assert "is none of" in author("report", "--rename", "typo", "x", status=2).stderr
    assert "a name of its own" in author("report", "--rename", "h100-host", "made-up", status=2).stderr


def test_many_machines_each_get_their_pages_and_their_verdict(user):
    for number in range(9):
        result = synthetic.no_number(CASES[FINISH], Outcome.WRONG, f"fault {number}")
        user.store(synthetic.run(0, synthetic.target([result]), machine=f"node{number}"))
    user("report", "--no-asv")
    site = user.folder / "site"
    assert len([*site.glob("devices/*.html"), *site.glob("data/history-*")]) == 18
    assert all(f"node{number}: 1 regression" in (site / "index.html").read_text() for number in range(9))


def test_report_touches_only_its_own_files(user):
    assert "clsyncbench run" in user("report", status=2).stderr
    results = [synthetic.result(CASES[FINISH], [1e-6])]
    gone, _ = user.store(*(synthetic.run(0, synthetic.target(results), machine=name) for name in ("gone", "kept")))
    site = user.folder / "site"
    mine = [site / "notes.txt", site / "devices" / "mine.html", site / "asv" / "mine.json"]
    for path in mine:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    user("report")
    gone.unlink()
    user("report", "--no-asv")
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert not list(site.rglob("gone*")) and not (site / "asv" / "index.html").exists()
    (user.folder / "index.html").write_text("mine")
    assert "not written by clsyncbench" in user("report", "--no-asv", "--output", ".", status=2).stderr
    assert (user.folder / "index.html").read_text() == "mine"
