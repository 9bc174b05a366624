"""The page's search and links, in a real browser."""

from urllib.parse import urlencode

import browser
import crafting
import harness
import pages
from pages import FIRST_STEP_NS, STEP_NS

TRAIN = harness.ROOT / "examples/train.gtrace"


class Search(pages.PageCase):
    def found(self, query):
        self.follow(urlencode({"find": query}))
        return self.text("#found")

    def test_a_step_is_found_as_it_is_drawn(self):
        self.show(TRAIN)
        self.assertEqual([self.found(query) for query in ("Step 7", "Step 4 · 73.20 ms", "Step 4")],
                         ["0 found", "1 found", "1 found"])
        self.tab.press("n")
        self.assertEqual(self.address()["scope"], "step:4")

    def test_a_range_counts_once_and_is_lit_on_its_streams_too(self):
        view = (FIRST_STEP_NS, FIRST_STEP_NS + STEP_NS)
        self.show(self.craft(6), fragment=f"from={view[0]}&to={view[1]}&find=step")
        self.assertEqual(self.text("#found"), "6 found")
        step, forward = (self.place(FIRST_STEP_NS + 230000, view, "Stream 7", lane)
                         for lane in (0, 1))
        self.assertGreater(self.pixel(step)[3], 3 * self.pixel(forward)[3])
        seen = []
        for _ in range(7):
            self.tab.press("n")
            seen.append((self.text("#found"), self.facts()["Where"]))
        self.assertEqual(seen, [(f"{at % 6 + 1} of 6", "main 100") for at in range(7)])
        self.follow("projection=3&find=step")
        self.assertEqual((self.text("#found"), self.facts()["Where"]),
                         ("2 of 6", "GPU 0 · Stream 7"))

    def test_a_call_and_its_work_count_once_in_each_process(self):
        # The two ranks' calls have the same ids.
        self.craft(3)
        self.craft(2, "hip", rank=1)
        self.show(self.directory)
        for query, count in (("step", 5), ("memcpy", 5), ("MemcpyAsync", 5), ("hipMemcpy", 2),
                             ("reduce", 7), ("reduce [HIP]", 3), ("failed", 2)):
            self.assertEqual(self.found(query), f"{count} found", query)

    def test_graphs_and_the_kernels_inside_them(self):
        self.show(crafting.hung(self.directory / "graphs.gtrace"))
        self.assertEqual([self.found(query) for query in ("graph", "branch", "inside", "absent")],
                         ["3 found", "2 found", "only inside graphs", "0 found"])

    def test_names_are_found_as_they_are_drawn(self):
        self.tab.resize(1280, 720)
        self.show(TRAIN)
        rows = self.each("tbody tr", "[e.cells[0].textContent, e.cells[3].textContent]")[:12]
        self.assertTrue(any("…" in name for name, _ in rows))
        for name, count in rows:
            self.assertGreaterEqual(int(self.found(name).split()[0]), int(count), name)
        self.assertEqual(self.found("bn_bw_1C11_kernel_new<float, float, float2, 128, tr…"),
                         "66 found")

    def test_copies_are_found_by_direction_and_memory(self):
        self.show(TRAIN)
        rows = [row for row in harness.report(TRAIN, "transfers") if row["Site"] == "all"]
        for query, direction, memory in (
                ("pageable", "", "Pageable"), ("Pinned", "", "Pinned"),
                ("h2d pinned", "Host-to-Device", "Pinned"), ("DtoH pinned", "Device-to-Host", ""),
                ('"Host-to-Device"', "Host-to-Device", "")):
            count = sum(int(row["Count"]) for row in rows
                        if direction in row["Direction"] and memory in row["Memory"])
            self.assertEqual(self.found(query), f"{count} found", query)

    def test_enter_gives_the_keys_back(self):
        self.show(self.craft(3))
        self.tab.press("/", *"scal", "z", "Enter")
        self.assertEqual(self.each(":focus", "e.id"), ["search"])
        self.each("#search", "e.select()")
        self.tab.press(*"scale", "Enter", "n")
        self.assertEqual(self.text("#found"), "2 of 3")
        before = self.view()
        self.tab.press("w", "Enter")
        self.assertEqual((self.text("#found"), self.each("#search", "e.value")),
                         ("3 of 3", ["scale"]))
        self.assertLess(self.view()[1] - self.view()[0], before[1] - before[0])
        self.tab.press("Enter", modifiers=browser.SHIFT)
        self.assertEqual(self.text("#found"), "2 of 3")


class Links(pages.PageCase):
    def test_a_link_to_what_the_trace_lacks_says_so(self):
        self.show(self.craft(3), fragment="call=999")
        self.assertIn("a call with CorrId 999, but this trace has none", self.text("#notice"))
        self.address()
        self.assertIn("999", self.text("#notice"))
        for fragment, words in (("op=1", "GPU operation with CorrId 1,"),
                                ("range=<b>", "RangeId <b>,"), ("op=3&nth=1", "3 and nth=1,"),
                                ("process=4&call=3", "process 4, but the last process here is"),
                                ("from=5&to=9", "outside the timeline"), ("at=5", "outside")):
            self.follow(fragment)
            self.assertIn(words, self.text("#notice"))
        self.click("#notice button")
        self.assertEqual(self.text("#notice"), "")

    def test_a_good_link_or_escape_takes_the_notice_away(self):
        self.craft(3)
        self.craft(1, "hip", rank=1)
        self.show(self.directory, fragment="process=1&op=9")
        self.assertIn("but rank 1 on odd has none", self.text("#notice"))
        self.follow("process=0&op=9")
        self.assertEqual((self.text("#notice"), self.text("#inspector h2")), ("", "scale<Half>"))
        self.follow("op=99")
        self.tab.press("Escape")
        self.assertEqual(self.text("#notice"), "")
