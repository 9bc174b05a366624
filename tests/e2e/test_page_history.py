"""The page's address, Back and measuring, in a real browser."""

from urllib.parse import urlencode

import browser
import harness
import pages
from pages import FIRST_STEP_NS, STEP_NS

VIEW = (FIRST_STEP_NS, FIRST_STEP_NS + 4 * STEP_NS)
IN_VIEW = f"from={VIEW[0]}&to={VIEW[1]}"


class History(pages.PageCase):
    def setUp(self):
        super().setUp()
        self.tab.resize(1280, 900)

    def at(self, steps, row):
        return self.place(FIRST_STEP_NS + steps * STEP_NS, VIEW, row)

    def shown(self):
        return [self.text("#span"), self.text("#scope"), self.each("[aria-selected=true]"),
                self.each("th[aria-sort]", "[e.textContent, e.ariaSort]"), self.each("tbody td"),
                self.each("#bar input, #scope .switch button", "e.checked ?? e.ariaPressed"),
                self.text("#inspector h2")]

    def test_the_address_restores_the_scope_the_tab_and_the_order(self):
        self.show(self.craft(9, "hip"), fragment=IN_VIEW)
        self.tab.click(self.place(FIRST_STEP_NS + STEP_NS + 30000, VIEW, "Stream 7", 1))
        self.tab.click(self.at(1.2, "work"))
        self.click("[role=tab]", "Calls")
        for control in ("#sort-Mean", "#sort-Mean", "#in-view", "#whole-names"):
            self.click(control)
        address, shown = self.address(), self.shown()
        self.assertEqual(address, {
            "from": str(VIEW[0]), "to": str(VIEW[1]), "op": "6", "scope": "range:forward/1",
            "work": "queued", "in-view": "1", "tab": "Calls", "sort": "Mean", "order": "ascending",
            "names": "whole"})
        self.assertEqual(self.tab.open(self.directory / "page.html", urlencode(address)), "ready")
        self.assertEqual((self.shown(), self.address()), (shown, address))

    def test_an_unknown_tab_or_column_gives_the_usual_one(self):
        self.show(self.craft(3), fragment="tab=Nothing&sort=Spread&order=ascending&measure=x")
        self.assertEqual(self.shown()[2:4], [["Kernels"], [["Total", "descending"]]])

    def test_back_and_forward_pass_through_each_zoom_jump_and_scope(self):
        self.show(self.craft(9))
        plot = self.middle("#plot")
        trail = [(self.address(), self.shown())]
        for act in (lambda: self.tab.wheel(plot, -300),
                    lambda: self.tab.press("/", *"forward", "Enter"),
                    lambda: self.tab.press("f"),
                    lambda: self.click("#scope button", "Clear"),
                    lambda: self.tab.press("0")):
            act()
            trail.append((self.address(), self.shown()))
            self.assertNotEqual(trail[-1][0], trail[-2][0])
        for step, stops in (-1, trail[-2::-1]), (1, trail[1:]):
            for address, shown in stops:
                self.go(step)
                # A search that is typed belongs to the entry in which that happened.
                self.assertEqual(({**self.address(), "find": ""}, self.shown()),
                                 ({**address, "find": ""}, shown))

    def test_a_spell_of_panning_is_one_entry_and_a_tab_or_a_selected_kernel_is_none(self):
        self.show(self.craft(9), fragment=IN_VIEW)
        entries = self.tab.evaluate("history.length")
        self.click("[role=tab]", "Calls")
        self.tab.click(self.at(1.2, "work"))
        self.assertEqual((self.address()["op"], self.tab.evaluate("history.length")),
                         ("6", entries))
        self.tab.evaluate("for (let i = 0; i < 20; i++) document.getElementById('plot')"
                          ".dispatchEvent(new WheelEvent('wheel', {deltaX: 5}))")
        self.tab.settle()
        self.assertNotEqual(self.view(), VIEW)
        self.assertEqual(self.tab.evaluate("history.length"), entries + 1)

    def test_back_returns_from_a_finding_and_from_a_frame(self):
        self.show(harness.ROOT / "tests/traces/faults/alloc-in-loop-slow.gtrace")
        self.click("#advice")
        before = self.address()
        self.click(".findings a")
        self.tab.wait_for("document.querySelector('#inspector h2')?.textContent")
        self.assertEqual(self.address()["tab"], "Findings")
        self.go(-1)
        self.assertEqual(self.address(), before)

        self.click("[role=tab]", "Flame graph")
        self.address()
        self.click(".flames .work")
        self.assertIn("stack:", self.address()["find"])
        self.go(-1)
        self.assertEqual(self.text("#zoomed span"), "All GPU work")

    def test_measuring_keeps_the_view_and_the_measurement(self):
        self.show(self.craft(9), fragment=IN_VIEW)
        ruler = self.middle("#ruler")[1]
        inside = self.at(1.9, "work")
        empty = self.pixel(inside)
        for start, end, modifiers, zoom in (
                (self.at(1, "work"), self.at(2, "work"), browser.SHIFT,
                 lambda: self.tab.press("f")),
                ((self.at(2, "work")[0], ruler), (self.at(1, "work")[0], ruler), 0,
                 lambda: self.tab.click((inside[0], ruler)))):
            self.tab.drag(start, end, modifiers)
            ends = sorted(map(int, self.address()["measure"].split("/")))
            self.assertEqual(self.view(), VIEW)
            self.assertAlmostEqual(ends[1] - ends[0], STEP_NS, delta=STEP_NS / 100)
            self.assertNotEqual(self.pixel(inside), empty)
            zoom()
            self.assertEqual(self.view(), tuple(ends))
            self.go(-1)
            self.assertEqual(self.view(), VIEW)
            self.assertNotEqual(self.pixel(inside), empty)
            self.tab.press("Escape")
            self.assertEqual((self.pixel(inside), "measure" in self.address()), (empty, False))
