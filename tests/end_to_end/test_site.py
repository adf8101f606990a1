"""The site, in a real browser, from file:// under a sub-path."""

import shutil
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from playwright.sync_api import expect, sync_playwright

from clsyncbench.model.outcomes import Outcome
from tests.conftest import CASES, CATALOGUE, FINISH, FROZEN, User
from tools import synthetic

HOSTILE = "<img src=x onerror=alert(1)></script>$\\frac{$ | [a](b) ../\x1b[2J"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@pytest.fixture(scope="module")
def author(tmp_path_factory):
    """The reference runs, and a made-up machine with a step, a quick run, another method and hostile names."""
    user = User(tmp_path_factory.mktemp("site"))
    shutil.copytree(FROZEN / "format1", user.results)
    finish, event, poll = CATALOGUE.select(["roundtrip.launch"])[:3]
    for night in range(12):
        level = 1e-6 * (1 + (night >= 8))
        results = [
            synthetic.result(finish, [level * (1 + index / 500) for index in range(10)]),
            synthetic.result(event, [1e-6] * 10, version=99, params={"wait": "event"}),
            synthetic.no_number(poll, Outcome.BUILD_FAILED, HOSTILE),
            synthetic.result(poll, [1e-6] * 10, params={"wait": HOSTILE}),
        ]
        device = synthetic.device(name=HOSTILE, driver_version=f"1.{9 + (night >= 8)}")
        user.store(synthetic.run(night, synthetic.target(results, device), label=HOSTILE))
    user.store(synthetic.run(12, synthetic.target(results, device), mode="quick"))
    user("report", "--output", "a sub/path")
    return user


@pytest.fixture
def site(author):
    return author.folder / "a sub" / "path"


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET, timeout=120_000)
        page, troubles = browser.new_page(), []
        page.set_default_timeout(120_000)
        page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
        page.on("request", lambda request: request.url.startswith("file:") or troubles.append(request.url))
        for event in ("pageerror", "requestfailed", "dialog"):
            page.on(event, troubles.append)
        yield page
        assert troubles == []


def test_every_page_loads_fits_a_phone_and_links_only_to_what_is_there(site, page):
    page.set_viewport_size({"width": 380, "height": 800})
    paths = [*site.glob("*.html"), *site.glob("devices/*.html")]
    assert len(paths) > 10
    for path in paths:
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 380, path
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)"), path
        for link in map(urlparse, page.evaluate("[...document.links].map(link => link.href)")):
            target = Path(unquote(link.path))
            assert link.scheme == "file" and target.is_relative_to(site) and target.is_file(), link
            assert not link.fragment or f'id="{link.fragment}"' in target.read_text()


def test_the_comparison_can_be_chosen_filtered_sorted_and_linked_to(site, page):
    page.goto((site / "compare.html").as_uri() + "?show=")
    page.get_by_label("1.9 on made-up").check()
    page.get_by_label("1.10 on made-up").check()
    page.fill("#filter", "launch finish")
    expect(page.locator("#ratios tbody tr")).to_have_count(1)
    expect(page.locator(".ratio")).to_contain_text("▲ 2.00×")
    page.select_option("#baseline", index=1)
    page.goto(page.url)
    expect(page.locator(".ratio")).to_contain_text("▼ 0.500×")

    page.get_by_label("(--quick) on made-up").check()
    expect(page.locator("#ratios")).to_contain_text("a quick run against a default run")
    page.get_by_label("H100").first.check()
    page.fill("#filter", "launch(")
    expect(page.locator("#ratios")).to_contain_text("method version 1 against 99")

    page.goto((site / "compare.html").as_uri() + "?show=")
    page.get_by_label("H100").first.check()
    page.get_by_label("intel==2026.2.1").first.check()
    page.locator("#ratios th button").nth(2).click()
    ratios = [
        float(text.strip("▲▼ ").partition("×")[0]) for text in page.locator("td:nth-child(3) .ratio").all_inner_texts()
    ]
    assert len(ratios) > 50
    assert ratios[0] == max(ratios) > ratios[-1] == min(ratios)
    assert all(page.locator("#ratios td").all_inner_texts())


def test_the_history_marks_the_driver_change_and_the_step(site, page):
    page.goto((site / "history.html").as_uri())
    page.select_option("#line", page.locator("#line option", has_text="made-up").get_attribute("value"))
    expect(page.locator("#events")).to_contain_text("driver 1.9 → 1.10")
    expect(page.locator("#events")).to_contain_text("a step to 2.00×")
    expect(page.locator("#nights circle")).to_have_count(12)
    assert [text.partition(":")[0] for text in page.locator("#versions title").all_text_contents()] == [
        "1.9",
        "1.10",
    ]


def test_the_front_page_shows_the_regression_and_names_stay_text(author, site, page):
    page.goto((site / "index.html").as_uri())
    expect(page.locator("tr", has_text="slower")).to_contain_text(FINISH)
    assert all(page.locator("#headlines td").all_inner_texts())
    page.get_by_role("link", name="<img src=x").click()
    expect(page.locator("h1")).to_contain_text("<img src=x onerror=alert(1)></script>")
    assert "\x1b" not in author("report", "--format", "text", "--device", "made-up").stdout
    pasted = author("report", "--format", "markdown", "--device", "made-up").stdout
    assert "\\<img" in pasted and " <img" not in pasted and "[a](b)" not in pasted


def test_the_site_can_be_of_one_device_alone(author):
    author("report", "--device", "NVIDIA", "--output", "chosen")
    pages = [
        path
        for path in (author.folder / "chosen").rglob("*")
        if path.suffix in (".html", ".md", ".json") or path.parent.name == "data"
    ]
    assert any("H100" in path.read_text() for path in pages)
    assert [path for path in pages if "EPYC" in path.read_text() or "pocl" in str(path)] == []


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
