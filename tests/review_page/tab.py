"""One browser tab on the review page."""

from contextlib import contextmanager

from playwright.sync_api import expect

# Only a failing test waits this long.
expect.set_options(timeout=30_000)

# Longer than any of the page's waits for a second key or click.
_A_PAUSE_MS = 1000
_FOLLOW_LINK = """address => new Promise(followed => {
    addEventListener("hashchange", () => followed(), {once: true});
    location.hash = address;
})"""


class Tab:
    def __init__(self, page, url):
        self.page, self.url, self.faults = page, url, []
        self.main, self.heading, self.message = (page.locator(each) for each in ("main", "h1", "#message"))
        page.on("pageerror", self.faults.append)
        page.on("request", lambda request: request.url.startswith(url) or self.faults.append(request.url))
        page.on("console", lambda line: "Content Security Policy" in line.text and self.faults.append(line.text))
        page.clock.install()

    def go(self, address):
        self.page.goto("about:blank")
        self.page.goto(f"{self.url}#{address}")
        return self.settle()

    def show(self, address):
        """Go to another screen as a link would, without loading the page again."""
        self.page.evaluate(_FOLLOW_LINK, address)
        self.settle()

    def settle(self):
        """Let the page's clock run past its waits, and then wait until it is ready for more."""
        self.page.clock.run_for(_A_PAUSE_MS)
        expect(self.main).to_have_attribute("aria-busy", "false")
        return self

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).first.click()
        self.settle()

    def answer(self, text):
        """Type into the field that has the keyboard, and press Enter."""
        self.page.keyboard.type(text)
        self.press("Enter")

    def said(self, text):
        expect(self.message).to_contain_text(text)
        expect(self.message).to_be_in_viewport()
        self.settle()

    @contextmanager
    def clock_stopped(self):
        """Within the block, time passes only by `page.clock.run_for`, so a slow machine types as fast as any."""
        self.page.clock.pause_at(self.page.evaluate("Date.now()") / 1000 + 60)
        yield
        self.page.clock.resume()
        self.settle()

    @property
    def large_pictures(self):
        return self.page.locator(".pane img")

    @property
    def asked_about(self):
        """The id of the sighting that is shown large."""
        return self.large_pictures.first.get_attribute("src").removeprefix("crops/")
