"""Helpers that export a trace as an HTML page, and click and read the page in a browser."""

import json
import os
import unittest
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import parse_qsl

import browser
import harness
from browser import Point

# When the first step of page_trace's loop begins, and how long each step is.
FIRST_STEP_NS = 5 * 3600 * 10**9 + 123
STEP_NS = 1000 * 1000
# A name that would end a script, a comment, a string or an attribute if it were not escaped. It is
# also invalid UTF-8.
HOSTILE = os.fsdecode(b'</script><!--<script>"\'\\<img src=x onerror=alert(1)>&amp;'
                      b'\xff\xe2\x80\xae\n\xc3\xa9')
HOSTILE_AS_TEXT = '</script><!--<script>"\'\\<img src=x onerror=alert(1)>&amp;\\xff\\u202e\\né'


class ExportCase(harness.TestCase):
    def craft(self, steps: int, *options: str, rank: int = 0) -> Path:
        path = self.directory / f"rank{rank}.gtrace"
        harness.run([harness.BUILD / "tests/page/page_trace", path, rank, steps, *options])
        return path

    def export(self, *traces: Path) -> Path:
        page = self.directory / "page.html"
        page.unlink(missing_ok=True)
        harness.run([harness.GTRACE, "export", "-t", "html", "-o", page, *traces])
        return page


class PageCase(ExportCase):
    """A test in a browser. It fails if the page reports an error or tries to load anything."""

    tab: ClassVar[browser.Browser]

    @classmethod
    def setUpClass(cls) -> None:
        program = browser.find()
        if not program:
            raise unittest.SkipTest("there is no chromium on PATH")
        cls.tab = browser.Browser(program)
        cls.addClassCleanup(cls.tab.close)

    def setUp(self) -> None:
        super().setUp()
        self.tab.problems.clear()
        self.tab.requests.clear()
        self.tab.resize(1200, 700)
        self.tab.prefer("light")

    def tearDown(self) -> None:
        self.assertEqual(self.tab.problems, [])
        self.assertEqual([url for url in self.tab.requests
                          if not url.startswith(("data:", self.directory.resolve().as_uri()))], [])

    def show(self, *traces: Path, fragment: str = "") -> None:
        self.assertEqual(self.tab.open(self.export(*traces), fragment), "ready")

    def follow(self, fragment: str) -> None:
        self.tab.evaluate("new Promise(f => { addEventListener('hashchange', () => f());"
                          f"location.hash = {json.dumps(fragment)} }})")
        self.tab.settle()

    def each(self, selector: str, expression: str = "e.textContent") -> list[Any]:
        return list(self.tab.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})"))

    def text(self, selector: str) -> str:
        """The visible text of the elements, without the thin spaces in times."""
        return "".join(self.each(selector, "e.checkVisibility() ? e.textContent : ''")).replace(
            "\u202f", "")

    def facts(self, selector: str = "#inspector") -> dict[str, str]:
        values = self.each(f"{selector} dd", "e.textContent.replaceAll('\\u202f', '')")
        return dict(zip(self.each(f"{selector} dt"), values))

    def box(self, selector: str, text: str = "") -> dict[str, float]:
        boxes = self.each(selector, "[e.textContent, e.getBoundingClientRect().toJSON()]")
        found = [box for content, box in boxes if text in content]
        self.assertTrue(found, f"no {selector} says {text!r}")
        return dict(found[0])

    def middle(self, selector: str, text: str = "") -> Point:
        box = self.box(selector, text)
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def click(self, selector: str, text: str = "") -> None:
        self.tab.click(self.middle(selector, text))

    def address(self) -> dict[str, str]:
        """Returns the state in the URL's fragment. The page updates the fragment from a timer, so
        this first waits for a longer timer, which must fire after the page's."""
        return dict(parse_qsl(self.tab.evaluate(
            "new Promise(f => setTimeout(() => f(location.hash.slice(1)), 160))")))

    def go(self, entries: int) -> None:
        """Goes back or forward in the browser's history, within the page."""
        self.tab.evaluate("new Promise(f => { addEventListener('popstate', () => f());"
                          f"history.go({entries}) }})")
        self.tab.settle()

    def view(self) -> tuple[int, int]:
        address = self.address()
        return int(address["from"]), int(address["to"])

    def place(self, ns: float, view: tuple[int, int], row: str, lane: int = 0) -> Point:
        """Returns the point on the screen for time `ns`, in the first row whose label contains
        `row`."""
        plot = self.box("#plot")
        return (plot["x"] + (ns - view[0]) / (view[1] - view[0]) * plot["width"],
                self.box(".row", row)["y"] + 6 + 18 * lane)

    def pixel(self, point: Point) -> list[int]:
        """The red, green, blue and alpha of the plot at a point."""
        plot = self.box("#plot")
        return list(self.each("#plot", f"""[...e.getContext("2d").getImageData(
            {point[0] - plot["x"]} * devicePixelRatio, {point[1] - plot["y"]} * devicePixelRatio,
            1, 1).data]""")[0])

    def table(self, tab: str) -> list[harness.Row]:
        """Returns the rows of a tab's table. For a cell with a tooltip, which holds the exact
        figure, the value is the tooltip."""
        self.click("[role=tab]", tab)
        titles = self.each("th")
        return [dict(zip(titles, cells)) for cells in self.each(
            "tbody tr", "[...e.cells].map(cell => cell.title || cell.textContent)")]
