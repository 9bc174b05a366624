"""The html export in a real browser, with real mouse and key events."""

import gzip
import json
import re

import browser
import harness
import pages
from pages import FIRST_STEP_NS, STEP_NS

SCALE = "void at::native::scale<c10::Half>(c10::Half*, int)"
FIRST_STEP = (FIRST_STEP_NS - 100000, FIRST_STEP_NS + 900000)
TABS = {"Kernels": "cuda_gpu_kern_sum", "Memory operations": "cuda_gpu_mem_time_sum",
        "Calls": "cuda_api_sum", "Ranges": "nvtx_sum"}
FIGURES = {"Total": "Total Time (ns)", "Mean": "Avg (ns)", "Median": "Med (ns)", "Min": "Min (ns)",
           "Max": "Max (ns)", "StdDev": "StdDev (ns)", "Time": "Time (%)"}


def between(view):
    return f"from={view[0]}&to={view[1]}"


def number(text):
    digits = re.sub(r"[^\d.]", "", text)
    return float(digits) if digits else None


def seconds(ns):
    return f"{ns // 10**9}.{ns % 10**9:09} s"


class Page(pages.PageCase):
    def assert_view(self, expected, pixels=1.5):
        view = self.view()
        for found, wanted in zip(view, expected):
            self.assertAlmostEqual(found, wanted, msg=view,
                                   delta=pixels * (FIRST_STEP[1] - FIRST_STEP[0]) / 900)

    def assert_tables_equal_stats(self, path, *tabs):
        self.show(path)
        for tab in tabs:
            rows = {row["Name"]: row for row in self.table(tab)}
            wanted = {row.get("Name") or row.get("Operation") or row["Range"].removeprefix(":"): row
                      for row in harness.report(path, TABS[tab])}
            self.assertTrue(wanted, tab)
            if tab == "Memory operations":
                self.assert_copies_add_up(path, rows, wanted)
                continue
            self.assertEqual(rows.keys(), wanted.keys())
            for name, row in wanted.items():
                count = row.get("Instances") or row.get("Count") or row["Num Calls"]
                self.assertEqual(number(rows[name]["Count"]), int(count), name)
                # Allow a difference of 0.1, because the page and `gtrace stats` round a final 5
                # differently.
                for title, heading in FIGURES.items():
                    self.assertAlmostEqual(number(rows[name][title]), number(row[heading]),
                                           delta=0.11, msg=(name, title))

    def assert_copies_add_up(self, path, rows, wanted):
        """The page divides each of the report's rows by the kind of memory."""
        self.assertEqual({name.split(", ")[0] for name in rows}, set(wanted))
        for sizes in harness.report(path, "cuda_gpu_mem_size_sum", "csv:mem=B"):
            name = sizes["Operation"]
            parts = [row for whole, row in rows.items() if whole.split(", ")[0] == name]
            times = wanted[name]
            for title, combine, text in (
                    ("Count", sum, sizes["Count"]), ("Size", sum, sizes["Total (B)"]),
                    ("Total", sum, times["Total Time (ns)"]), ("Min", min, times["Min (ns)"]),
                    ("Max", max, times["Max (ns)"])):
                figures = [number(row[title]) for row in parts if row[title] != "–"]
                self.assertEqual(combine(figures) if figures else None, number(text), (name, title))

    def test_summaries_equal_stats_for_stored_traces(self):
        killed = self.directory / "killed.gtrace"
        store = harness.ROOT / "tests/traces"
        killed.write_bytes(gzip.decompress((store / "v1-killed.gtrace.gz").read_bytes()))
        self.assert_tables_equal_stats(killed, "Kernels", "Calls")
        for path in (store / "v1-h200.gtrace", store / "v1-closed.gtrace"):
            with self.subTest(path.name):
                self.assert_tables_equal_stats(path, "Kernels", "Memory operations", "Calls")

    def test_summaries_equal_stats_for_a_sampled_trace(self):
        path = self.directory / "sampled.gtrace"
        harness.run([harness.BUILD / "tests/bench/make_trace", path, 20000, "sampled"])
        self.assert_tables_equal_stats(path, "Memory operations", "Kernels")
        self.assertIn("~", self.text("tbody tr:first-child"))
        self.assertRegex(self.text(".row.gpu"), r"≥ \d+% busy")

    def test_summaries_equal_stats_for_ranks_of_both_vendors(self):
        self.craft(9)
        self.craft(5, "hip", "hung", rank=1)
        self.show(self.directory)
        self.assertIn("reduce [HIP]", self.each("tbody td:first-child"))
        self.assert_tables_equal_stats(self.directory, "Memory operations", "Calls", "Ranges")

    def test_tables_sort_and_follow_the_view(self):
        self.show(self.craft(9), fragment=between(FIRST_STEP))
        self.assertEqual(self.each("tbody td:first-child"), ["scale<Half>", "reduce"])
        self.click("th button", "Count")
        self.assertEqual(self.each("tbody td:nth-child(4)"), ["10", "9"])
        self.click("th button", "Count")
        self.assertEqual(self.each("tbody td:nth-child(4)"), ["9", "10"])
        self.click("#whole-names")
        self.assertEqual(self.each("tbody td:first-child"), [SCALE, "reduce"])
        self.click("#in-view")
        self.assertEqual(self.each("tbody td:nth-child(4)"), ["1", "1"])

    def test_events_are_drawn_and_told_to_the_nanosecond_after_five_hours(self):
        trace = self.craft(3)
        kernel = harness.report(trace, "cuda_gpu_trace")[0]
        start, duration = int(kernel["Start (ns)"]), int(kernel["Duration (ns)"])
        self.show(trace, fragment=between(FIRST_STEP))
        self.tab.hover(self.place(start + duration / 2, FIRST_STEP, "work"))
        facts = self.facts("#tooltip")
        self.assertEqual(self.text("#tooltip h2"), "scale<Half>")
        self.assertTrue(facts["Start"].startswith(seconds(start)), facts)
        self.assertIn(f"({duration:,} ns)", facts["Duration"])
        self.assertEqual(facts["Shape"], "grid 4×1×1, block 128×1×1")
        self.tab.hover(self.place(start, FIRST_STEP, "Device memory"))
        self.assertEqual(self.facts("#tooltip")["In use"], "5.000 MB (5,000,000 bytes)")

        close = (start - 10, start + 10)
        self.follow(between(close))
        self.assertEqual(self.view(), close)
        self.assertEqual([self.pixel(self.place(start + ns, close, "work"))[3]
                          for ns in (-0.5, 0.5)], [0, 255])

    def test_a_click_leads_from_a_call_to_its_kernel_and_back(self):
        self.show(self.craft(3), fragment=between(FIRST_STEP))
        self.tab.click(self.place(FIRST_STEP_NS + 30000, FIRST_STEP, "calls"))
        self.assertEqual(self.text("#inspector h2"), "cudaLaunchKernel")
        self.click("#inspector dd button", "scale")
        self.assertEqual(self.text("#inspector h2"), "scale<Half>")
        self.assertEqual((self.facts()["In range"], self.address()["op"]), ("forward", "3"))
        self.click("#inspector button", "Whole name")
        self.assertEqual(self.text("#inspector h2"), SCALE)
        self.tab.press("l")
        self.assertEqual(self.facts()["Start"], seconds(FIRST_STEP_NS + 20000))
        self.tab.press("]")
        self.assertEqual(self.text("#inspector h2"), "cudaMemcpyAsync")

    def test_ranges_nest_above_calls_and_are_projected_on_streams(self):
        trace = self.craft(3)
        # Only the step's two kernels count as busy time, because its copy runs during the first
        # kernel.
        kernels = harness.report(trace, "cuda_gpu_trace")[0:3:2]
        busy = round(100 * sum(int(row["Duration (ns)"]) for row in kernels) / STEP_NS)
        self.show(trace, fragment=between(FIRST_STEP))
        self.assertEqual(self.each(".row", "e.innerText.replace(/\\s+/g, ' ').trim()"), [
            "rank 0", "Steps 3", "main 100 marks", "ranges", "calls",
            f"GPU 0 · Made-up ~{busy}% busy",
            "Stream 7 ranges", "work", "no time", "Stream 8 ranges", "work",
            "Device memory peak 5.000 MB"])
        for row, ns in (("ranges", 30000), ("Stream 7", 200000)):
            for lane, name in enumerate(("step", "forward")):
                self.tab.click(self.place(FIRST_STEP_NS + ns, FIRST_STEP, row, lane))
                self.assertEqual(self.text("#inspector h2"), name)
        self.assertEqual(self.facts()["On the CPU"], "40.00 µs, main 100")

    def test_the_mouse_zooms_and_pans(self):
        self.show(self.craft(9), fragment=between(FIRST_STEP))
        start, end = FIRST_STEP
        quarter = (end - start) // 4
        at_quarter, at_half = (self.place(start + n * quarter, FIRST_STEP, "calls") for n in (1, 2))
        self.tab.drag(at_half, at_quarter)
        self.assert_view((start + quarter, end + quarter))
        self.tab.wheel(at_quarter, -231)  # zooms in to about half the time
        self.assert_view((start + 1.5 * quarter, start + 3.5 * quarter))
        self.tab.drag(at_quarter, at_half, browser.SHIFT)
        self.tab.press("f")
        self.assert_view((start + 2 * quarter, start + 2.5 * quarter))

        strip = self.box("#overview")
        self.tab.drag(*((strip["x"] + strip["width"] * share, strip["y"] + 9)
                        for share in (0.5, 0.75)))
        whole = 9 * STEP_NS + 220000
        self.assert_view([FIRST_STEP_NS - 100000 + whole * share for share in (0.5, 0.7525)], 15)

    def test_keys_zoom_and_pan(self):
        self.show(self.craft(9), fragment=between(FIRST_STEP))
        self.tab.prefer("light", motion="no-preference")
        self.tab.hover((1, 1))
        self.tab.press("w", "d", "ArrowRight")
        start = FIRST_STEP[0] + 450000
        self.tab.wait_for(f"location.hash === '#{between((start, start + 500000))}'", 10)
        self.tab.press("0")
        self.tab.wait_for("location.hash === ''", 10)
        self.tab.press("?")
        self.assertIn("Zoom", self.text("#help"))

    def test_search_steps_through_matches_in_order_and_dims_the_rest(self):
        self.show(self.craft(3))
        self.tab.press("/", *"CUDA mem")
        self.assertEqual(self.text("#found"), "4 found")
        seen = []
        for _ in range(3):
            self.tab.press("Enter")
            seen.append((self.text("#found"), self.text("#inspector h2")))
        self.assertEqual(seen, [("1 of 4", "cudaMalloc"), ("2 of 4", "Device-to-Host, pinned"),
                                ("3 of 4", "Host-to-Device, pinned")])
        self.tab.press("Enter", "Enter", "Enter", modifiers=browser.SHIFT)
        self.assertEqual(self.text("#found"), "4 of 4")
        kernel = self.place(FIRST_STEP_NS + 2 * STEP_NS + 200000, self.view(), "work")
        self.assertLess(self.pixel(kernel)[3], 64)
        self.tab.press("Escape")
        self.assertEqual((self.text("#found"), self.pixel(kernel)[3]), ("", 255))

    def test_one_event_among_many_in_a_pixel_is_seen_and_found(self):
        self.show(self.craft(60000, "numbered"))
        whole = (FIRST_STEP_NS - 300 * STEP_NS, FIRST_STEP_NS + 60300 * STEP_NS)
        start = FIRST_STEP_NS + 59000 * STEP_NS
        x, y = self.place(start, whole, "ranges")
        self.assertGreater(self.pixel((x, y))[3], 64)
        self.tab.press("/")
        self.tab.send("Input.insertText", text=f"step {start + 1000000}")
        self.tab.settle()
        self.assertEqual(sum(self.pixel((x + near, y))[3] > 64 for near in range(-3, 4)), 1)
        self.tab.press("Enter")
        self.assertEqual(self.facts()["Start"], seconds(start))
        self.assertEqual([row["Count"] for row in self.table("Kernels")], ["1", "1"])
        self.tab.press("Escape")
        self.assertEqual([row["Count"] for row in self.table("Kernels")], ["60,000", "60,001"])

    def test_a_histogram_counts_every_launch_and_leads_to_them(self):
        trace = self.craft(15)
        self.show(trace)
        self.click("tbody td", "scale")
        self.assertEqual(self.text("#found"), "15 found")
        bars = self.each(".histogram button:enabled", "parseInt(e.ariaLabel)")
        self.assertEqual(bars, [3, 2, 2, 2, 2, 2, 2])
        self.click(".histogram button:last-child")
        longest = int(harness.report(trace, "cuda_gpu_kern_sum")[0]["Max (ns)"])
        self.assertIn(f"({longest:,} ns)", self.facts()["Duration"])

    def test_the_bandwidth_plot_has_a_dot_for_each_size(self):
        trace = self.craft(12)
        self.show(trace)
        self.click("[role=tab]", "Bandwidth")
        self.assertEqual(self.each(".legend button", "e.childNodes[1].data"),
                         ["Device-to-Host, pinned", "Host-to-Device, pinned"])
        # Find the topmost coloured pixel. It belongs to the dot of the largest copy, which is the
        # fastest.
        x, y = self.each(".bandwidth canvas", """{
            const {data} = e.getContext("2d").getImageData(0, 0, e.width, e.height);
            const at = data.findIndex((alpha, i) => i % 4 === 3 && alpha > 150 &&
                Math.abs(data[i - 3] - data[i - 1]) > 60) >> 2;
            const {x, y} = e.getBoundingClientRect();
            return [x + at % e.width, y + at / e.width + 2] }""")[0]
        self.tab.click((x, y))
        copy = harness.report(trace, "cuda_gpu_trace", "csv:mem=B")[-3]
        rate = int(copy["Bytes (B)"]) / int(copy["Duration (ns)"])
        self.assertEqual((self.facts()["Size"], self.facts()["Bandwidth"]),
                         ("2.048 MB (2,048,000 bytes)", f"{rate:.2f} GB/s"))

    def test_the_bandwidth_of_pageable_copies_includes_their_staging(self):
        trace = harness.ROOT / "tests/traces/v1-h200.gtrace"
        self.show(trace)
        self.click("[role=tab]", "Bandwidth")
        shown = dict(zip(self.each(".legend button", "e.childNodes[1].data"),
                         self.each(".legend button .faint", "e.textContent")))
        rows = [row for row in harness.report(trace, "transfers") if row["Site"] == "all"]
        self.assertEqual(len(rows), 2)
        for row in rows:
            rate = float(row["Bandwidth (MB/s)"]) / 1000
            self.assertAlmostEqual(number(shown[row["Direction"] + ", pageable"].split("·")[-1]),
                                   rate, delta=0.02 * rate)

    def test_a_finding_leads_to_its_call(self):
        self.show(harness.ROOT / "tests/traces/faults/alloc-in-loop-slow.gtrace")
        self.click("#advice", "1 finding")
        self.assertRegex(self.text(".findings li"), r"^alloc-in-loop .*examples/faults.cu:\d+")
        self.click(".findings a")
        self.tab.wait_for("document.querySelector('#inspector h2')?.textContent")
        self.assertEqual(self.text("#inspector h2"), "cudaMalloc")
        self.assertLess(self.view()[1] - self.view()[0], 10**6)

    def test_measured_kernels_have_their_bounds(self):
        self.show(harness.ROOT / "tests/traces/kernels/bounds.gtrace")
        self.click("#advice", "1 finding")
        self.assertEqual(self.each(".bounds b"), [
            f"Bound by {what}" for what in ("compute", "memory", "latency", "memory")])

    def test_what_has_no_time_says_so(self):
        trace = self.craft(1, "hung")
        self.show(trace, fragment="op=6")
        self.assertIn("never seen to finish", self.text("#inspector"))
        self.assertNotIn("Duration", self.facts())
        self.follow("call=7")
        self.assertIn("had not returned", self.text("#inspector"))
        self.click("#warning")
        printed = harness.run([harness.GTRACE, "stats", "--notes", trace]).stderr
        notes = [line for line in printed.splitlines() if line.startswith(f"gtrace: {trace}: ")]
        self.assertTrue(notes)
        self.assertEqual(self.each(".notes li"), [note.split(": ", 2)[2] for note in notes])
        self.assertIn("cudaDeviceSynchronize", self.text(".notes pre"))

    def test_many_ranks_fold_and_a_link_opens_one(self):
        for rank in range(40):
            self.craft(2, rank=rank)
        self.show(self.directory)
        self.assertEqual(self.each(".row .name")[:2], ["rank 0 on even", "rank 1 on odd"])
        self.assertEqual(self.each(".row .detail"), [f"GPU {rank}" for rank in range(40)])
        self.click(".row", "rank 1 ")
        self.assertIn("main 101", self.each(".row .name"))
        self.click("#fold")
        self.follow("process=37&op=3")
        view = self.view()
        self.assertEqual(self.facts()["Where"], "rank 37 on odd · GPU 37 · Stream 7")
        self.tab.hover(self.place(sum(view) / 2, view, "work"))
        self.assertEqual(self.facts("#tooltip")["Where"], self.facts()["Where"])

    def test_names_are_text_everywhere(self):
        self.show(self.craft(2, "hung", "name=" + pages.HOSTILE), fragment="range=2&find=<img")
        self.assertEqual(self.text("#inspector h2"), pages.HOSTILE_AS_TEXT)
        self.assertIn(pages.HOSTILE_AS_TEXT + " 100", self.each(".row .name"))
        self.assertEqual(self.table("Kernels")[0]["Name"], pages.HOSTILE_AS_TEXT)
        self.click("[role=tab]", "Notes")
        self.assertIn(pages.HOSTILE_AS_TEXT, self.facts(".notes")["Process"])
        self.assertEqual(self.each("img, script", "e.type"), ["module"])

    def test_the_policy_forbids_other_scripts_and_all_loading(self):
        self.show(self.craft(1))
        picture = self.directory / "picture.svg"
        picture.write_text("<svg xmlns='http://www.w3.org/2000/svg'/>")
        self.tab.evaluate(f"""{{
            window.refused = [];
            document.addEventListener("securitypolicyviolation",
                                      (event) => refused.push(event.effectiveDirective));
            document.body.appendChild(document.createElement("script")).text = "window.ran = 1";
            new Image().src = {json.dumps(picture.as_uri())};
            fetch("data:,").catch(() => {{}});
        }}""")
        self.tab.evaluate("new Promise(function look(f) { "
                          "refused.length > 2 ? f() : setTimeout(look, 10, f) })")
        self.assertEqual(self.tab.evaluate("[window.ran ?? 0, ...refused.sort()]"),
                         [0, "connect-src", "img-src", "script-src-elem"])
        self.tab.settle()
        self.tab.problems.clear()

    def test_the_theme_follows_the_system_and_the_switch(self):
        def is_dark():
            page = self.each("body", "getComputedStyle(e).backgroundColor")[0]
            canvas = self.pixel((900, self.box(".row.process")["y"] + 9))
            return [int(re.findall(r"\d+", page)[0]) < 128, canvas[0] < 128]

        self.show(self.craft(1))
        self.assertEqual(is_dark(), [False, False])
        self.tab.prefer("dark")
        self.tab.wait_for("document.documentElement.dataset.theme === 'dark'")
        self.tab.settle()
        self.assertEqual(is_dark(), [True, True])
        self.click("#theme")
        self.assertEqual(is_dark(), [False, False])

    def test_a_narrow_dense_screen(self):
        self.tab.resize(400, 700, 2)
        self.show(self.craft(3), fragment=between(FIRST_STEP))
        self.assertEqual(self.each("html", "e.scrollWidth"), [400])
        self.assertEqual(self.each("#plot", "e.width / e.clientWidth"), [2])
        self.tab.click(self.place(FIRST_STEP_NS + 200000, FIRST_STEP, "work"))
        self.assertEqual(self.text("#inspector h2"), "scale<Half>")

    def test_an_empty_trace_a_bad_link_and_a_cut_file(self):
        self.show(self.craft(0), fragment="process=9&op=x&from=5&to=1&at=-")
        self.tab.press("w", "l", "f", "n", "]")
        self.tab.click(self.middle("#plot"))
        self.assertIn("no calls", self.text("#nothing"))
        page = self.export(self.craft(3))
        page.write_bytes(page.read_bytes()[:-40])
        self.assertEqual(self.tab.open(page), "failed")
        self.assertIn("its end is missing", self.text("#status"))
