"""How the page reads: the names in tables, the rows of copies, axes, and what a small window has
room for."""

import collections

import harness
import pages

TRAIN = harness.ROOT / "examples/train.gtrace"
UNITS = {"B/s": 1e-6, "KB/s": 1e-3, "MB/s": 1, "GB/s": 1e3, "TB/s": 1e6}
# The characters of a cell that are left of its ellipsis.
VISIBLE_TEXT = """{
    const text = e.lastChild, range = document.createRange();
    const edge = e.getBoundingClientRect().right - parseFloat(getComputedStyle(e).paddingRight) -
        (e.scrollWidth > e.clientWidth ? parseFloat(getComputedStyle(e).fontSize) : 0);
    return [...text.data].filter((_, at) => {
        range.setStart(text, at);
        range.setEnd(text, at + 1);
        return range.getBoundingClientRect().right <= edge + 1;
    }).join("") }"""


class Tables(pages.PageCase):
    def test_kernels_can_be_told_apart_in_a_small_window(self):
        for trace in TRAIN, harness.ROOT / "tests/traces/corpus/images-fixed.gtrace":
            self.show(trace)
            for size in (1920, 1080), (1280, 720):
                with self.subTest(trace.name, size=size):
                    self.tab.resize(*size)
                    self.tab.wait_for(f"innerWidth === {size[0]}")
                    self.tab.settle()
                    names = self.each("tbody td:first-child", VISIBLE_TEXT)
                    self.assertGreater(len(names), 10)
                    self.assertEqual([name for name in names if names.count(name) > 1], [])
                    self.assertEqual(self.each("#sheet", "e.scrollWidth - e.clientWidth"), [0])

    def test_a_small_window_has_the_gpu_of_a_program_with_many_threads(self):
        self.tab.resize(1280, 720)
        self.show(harness.ROOT / "tests/traces/corpus/jax_waits-faulty.gtrace")
        self.assertLess(self.box(".row.gpu")["bottom"], self.box("#rows")["bottom"])
        folded = len(self.each(".row"))
        self.follow("find=cuEventElapsedTime")
        self.tab.press("n")
        self.assertEqual(self.each(".row.threads", "e.ariaExpanded"), ["true"])
        self.assertGreater(len(self.each(".row")), folded + 10)

    def test_the_kernels_of_a_frame_can_be_told_apart(self):
        self.tab.resize(1280, 720)
        self.show(TRAIN, fragment="tab=Flame graph")
        self.assertEqual(len(set(self.each(".costs button", VISIBLE_TEXT))), 5)

    def test_copies_have_a_row_and_a_bandwidth_for_each_kind_of_memory(self):
        self.show(TRAIN)
        rows = {row["Name"]: row for row in self.table("Memory operations")}
        wanted = collections.defaultdict(list)
        for row in harness.report(TRAIN, "transfers", "csv:mem=B"):
            if row["Site"] == "all":
                memory = "" if row["Memory"] == "Device" else ", " + row["Memory"].lower()
                wanted[f"[CUDA memcpy {row['Direction']}]{memory}"].append(row)
        self.assertEqual(set(rows), {*wanted, "[CUDA memset]"})
        for name, parts in wanted.items():
            sizes = [int(row["Bytes (B)"]) for row in parts]
            rates = [float(row["Bandwidth (MB/s)"]) for row in parts]
            rate = sum(sizes) / sum(size / rate for size, rate in zip(sizes, rates))
            figure, unit = rows[name]["Bandwidth"].split()
            self.assertAlmostEqual(float(figure) * UNITS[unit], rate, delta=0.02 * rate, msg=name)
            self.assertEqual(int(rows[name]["Count"]), sum(int(row["Count"]) for row in parts))
        self.click("tbody td", "Host-to-Device, pinned")
        self.assertEqual((self.text("#found"), self.text("#inspector h2")),
                         ("7 found", "Host-to-Device, pinned"))

    def test_copies_of_two_vendors_have_rows_of_their_own(self):
        self.craft(4)
        self.craft(2, "hip", rank=1)
        self.show(self.directory)
        self.click("[role=tab]", "Memory operations")
        self.click("tbody td", "[HIP memcpy Host-to-Device], pinned")
        self.assertEqual((len(self.each("tbody tr")), self.text("#found")), (4, "1 found"))

    def test_axes_have_titles(self):
        self.show(self.craft(12))
        self.assertEqual(self.each("#inspector .chart > span"), ["Count", "Duration"])
        self.click("[role=tab]", "Bandwidth")
        self.assertEqual(self.each("#sheet .chart > span"),
                         ["Bandwidth (log scale)", "Size of the copy (log scale)"])
