import shutil

import pytest

from edge_reid import Reviewer, identify, review
from tests.helpers import save, shot
from tests.review_page.tab import Tab


@pytest.fixture(scope="session")
def _logged(_enrolled, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for name, number in (("a", 31), ("b", 32), ("c", 33), ("known", 4)):
        save(folder / f"card/{name}.jpg", shot(number))
    path = shutil.copy(_enrolled, folder / "herd.db")
    rows = list(identify(path, folder / "card", log=True))
    assert [row.identity for row in rows] == [None, None, None, "drawn-4"], "choose animals that the matcher is sure of"
    return path


@pytest.fixture
def study(_logged, tmp_path):
    """A gallery in which three strangers wait for review. The machine has named a fourth sighting drawn-4."""
    return shutil.copy(_logged, tmp_path / "study.db")


@pytest.fixture
def server(study):
    with review(study) as running:
        yield running


@pytest.fixture
def reviewer(study, embedder):
    """Someone else at the same gallery, through whom tests also see what the page has done."""
    with Reviewer(study, embedder) as opened:
        yield opened


@pytest.fixture(scope="package")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_tab(browser, server):
    """Opens the page. No test may cause a script error, break the security policy, or reach another address."""
    tabs = []

    def opened(address="", url=server.url, **options):
        tabs.append(Tab(browser.new_page(**options), url))
        return tabs[-1].go(address)

    yield opened
    for tab in tabs:
        tab.page.close()
    assert [fault for tab in tabs for fault in tab.faults] == []
