"""What the page's tables cover: a range, or the time in view. These tests use a real browser."""

import re

import crafting
import harness
import pages
from crafted_python import PythonCraft
from crafting import END, GRAPH, POP, PUSH, START, us
from pages import FIRST_STEP_NS, STEP_NS

TRAIN = harness.ROOT / "examples/train.gtrace"
REPORTS = {"Kernels": "cuda_gpu_kern_sum", "Calls": "cuda_api_sum", "Ranges": "nvtx_sum"}
SERIAL, UNSAMPLED = 4, 5
LAGGING_VIEW = (us(100), us(1300))


def number(text):
    return int(re.sub(r"\D", "", text) or 0)


def between(view):
    return f"from={view[0]}&to={view[1]}"


def lagging(path):
    """Writes two rounds of the ranges `forward` and `update`, on two GPUs. Each kernel of `forward`
    runs on into `update`, whose own kernel runs after both ranges have ended."""
    craft = PythonCraft()
    device = craft.define("device", vendor=1, name="Crafted GPU", uuid="GPU-b2", **crafting.H200)
    context = craft.define("context", device=device, number=2,
                           calibration=craft.define("calibration", measured=1))
    other = craft.define("stream", context=context, number=8)
    craft.add("anchor", context=context, gpu_ns=0, host_ns=crafting.ORIGIN_NS)
    gemm, adam = (craft.define("kernel", name=name) for name in ("gemm", "adam"))
    for start in 100, 700:
        craft.annotate(us(start), PUSH, "forward")
        craft.launch(us(start + 10), gemm, us(start + 300))
        craft.launch(us(start + 20), gemm, us(start + 250), stream=other)
        craft.annotate(us(start + 90), POP)
        craft.annotate(us(start + 100), PUSH, "update")
        craft.launch(us(start + 110), adam, us(start + 400))
        craft.annotate(us(start + 200), POP)
    craft.anchor(us(1400))
    craft.add("anchor", context=context, gpu_ns=us(1400), host_ns=crafting.ORIGIN_NS + us(1400))
    craft.call(us(1400), "cudaDeviceSynchronize", crafting.SYNC)
    return craft.write(path, us(1500))


def replays(path):
    """Writes six launches of a graph of two kernels. Each launch is in a range `token`, and runs
    for about 300 us, of which most is after that range."""
    craft = PythonCraft()
    plan = craft.define("plan", nodes=2, flags=SERIAL)
    for name in "attend", "sample":
        craft.define("node", plan=plan, kernel=craft.define("kernel", name=name))
    for start in range(1000, 7000, 1000):
        craft.annotate(us(start), PUSH, "token")
        call = craft.call(us(start + 10), "cudaGraphLaunch", GRAPH)
        craft.work(call, "graph", us(start + 310), handle=78, plan=plan, node_timing=UNSAMPLED)
        craft.annotate(us(start + 50), POP)
    craft.anchor(us(8000))
    return craft.write(path, us(8000))


class Scope(pages.PageCase):
    def setUp(self):
        super().setUp()
        self.tab.resize(1280, 900)

    def figures(self, tab):
        """Returns the count and the total time of each row, by its name."""
        self.click("[role=tab]", tab)
        self.each("#sheet > button", "e.click()")
        return {row["Name"]: (number(row["Count"]), number(row["Total"]))
                for row in self.table(tab)}

    def counts(self, tab="Kernels"):
        return {name: count for name, (count, _) in self.figures(tab).items()}

    def assert_equals_stats(self, path, instance, *tabs):
        def report(name):
            return harness.parse_csv(harness.run([harness.GTRACE, "stats", "-r", name, "-f", "csv",
                                                  "--filter-nvtx", instance, path]).stdout)

        self.assertEqual(self.text("#scope b"), instance)
        for tab in tabs:
            if tab == "Lines":
                shown = {row["Site"]: (number(row["Launches"]), number(row["GPU time"]),
                                       number(row["Host blocked"])) for row in self.table(tab)}
                wanted = {row["Site"]: (number(row["Launches"]), number(row["GPU Time (ns)"]),
                                        number(row["Host Blocked (ns)"]))
                          for row in report("lines")}
            elif tab == "Memory operations":
                shown = {tab: tuple(map(sum, zip(*self.figures(tab).values())))}
                rows = report("cuda_gpu_mem_time_sum")
                wanted = {tab: tuple(sum(number(row[name]) for row in rows)
                                     for name in ("Count", "Total Time (ns)"))}
            else:
                shown = self.figures(tab)
                wanted = {row.get("Name") or row["Range"].removeprefix(":"):
                          (number(row.get("Instances") or row["Num Calls"]),
                           number(row["Total Time (ns)"])) for row in report(REPORTS[tab])}
            self.assertTrue(wanted, tab)
            self.assertEqual(shown, wanted, tab)

    def test_a_range_gives_every_table_the_figures_of_the_filter(self):
        self.show(TRAIN, fragment="range=21")
        self.assertIn("756 kernels", self.text("#scope"))
        self.assertEqual(self.each("#scope .switch"), [])
        self.assert_equals_stats(TRAIN, "step/3", *REPORTS, "Memory operations", "Lines")
        self.click("[role=tab]", "Flame graph")
        self.click("#zoomed")
        self.assertEqual((self.text("#inspector h2"), self.facts()["Launches"]),
                         ("All GPU work in step/3", "756"))
        self.click("#in-view")
        self.assertEqual(sum(self.counts().values()), 756)
        self.follow("range=24")
        self.click("#in-view")
        self.assert_equals_stats(TRAIN, "backward/3", *REPORTS)

    def test_a_range_is_the_same_instance_in_every_rank_of_both_vendors(self):
        self.craft(9)
        self.craft(5, "hip", rank=1)
        self.craft(2, "hip", rank=2)
        self.show(self.directory, fragment="range=7")
        self.assertIn("4 kernels in 2 of 3 processes", self.text("#scope"))
        self.assert_equals_stats(self.directory, "step/3", "Calls", "Ranges", "Memory operations",
                                 "Lines")
        self.click("[role=tab]", "Kernels")
        self.assertEqual(self.each("tbody td:nth-child(4)"), ["1"] * 4)
        self.assertIn("reduce [HIP]", self.each("tbody td:first-child"))

    def test_a_range_of_another_thread_has_its_own_calls_and_backward_pass(self):
        craft = PythonCraft()
        caller, autograd, other = (craft.define("thread", tid=tid, name="python")
                                   for tid in (101, 102, 103))
        origin = craft.define("origin", node=craft.operator("MmBackward0"), backward_thread=caller)
        craft.annotate(us(100), PUSH, "backward", caller)
        craft.launch_from(origin, us(110), us(150), "grad", autograd)
        craft.launch_from(0, us(160), us(190), "unrelated", other)
        craft.annotate(us(200), POP, "", caller)
        craft.anchor(us(1000))
        trace = craft.write(self.directory / "a.gtrace", us(1000))
        self.show(trace, fragment="scope=range:backward/0")
        self.assert_equals_stats(trace, "backward/0", "Kernels", "Calls")
        self.assertEqual(self.counts("Calls"), {"cudaLaunchKernel": 1})
        self.click("#work-queued")
        self.assertEqual(self.counts(), {"grad": 1})

    def test_a_range_is_named_with_its_domain_and_as_text(self):
        craft = PythonCraft()
        kernel, domain = craft.define("kernel", name="k"), craft.define("domain", name="lib")
        for at, fields in (100, {}), (300, {"domain": domain}), (500, {"domain": domain}):
            craft.annotate(us(at), START, "<b>a/1&b", range=at, **fields)
            craft.launch(us(at + 10), kernel, us(at + 10 + at / 10))
            craft.annotate(us(at + 100), END, range=at, **fields)
        craft.anchor(us(1000))
        trace = craft.write(self.directory / "a.gtrace", us(1000))
        self.show(trace, fragment="range=3")
        self.assert_equals_stats(trace, "<b>a/1&b@lib/1", "Kernels")
        self.assertEqual(self.address()["scope"], "range:<b>a/1&b@lib/1")

    def test_a_range_has_the_work_during_it_or_the_work_that_it_queued(self):
        trace = lagging(self.directory / "a.gtrace")
        self.show(trace, fragment=between(LAGGING_VIEW))

        def lit():
            return [self.pixel(self.place(us(at), LAGGING_VIEW, "work"))[3] == 255
                    for at in (300, 450, 900, 1050)]

        self.tab.click(self.place(us(850), LAGGING_VIEW, "ranges"))
        self.assert_equals_stats(trace, "update/1", "Kernels", "Calls")
        self.assertEqual((self.counts(), lit()), ({"gemm": 2}, [False, False, True, False]))
        self.click("#work-queued")
        self.assertEqual((self.counts(), lit()), ({"adam": 1}, [False, False, False, True]))
        self.tab.click(self.place(us(300), LAGGING_VIEW, "work"))
        self.assertEqual((self.text("#inspector h2"), self.counts()), ("gemm", {"adam": 1}))
        self.tab.press("Escape")
        self.assertEqual((self.counts(), lit(), self.text("#scope")),
                         ({"gemm": 4, "adam": 2}, [True] * 4, ""))

        self.tab.click(self.place(us(450), LAGGING_VIEW, "Stream 7"))
        self.assertEqual((self.text("#scope b"), self.counts()), ("update/0", {"adam": 1}))
        self.tab.click(self.place(us(600), LAGGING_VIEW, "Stream 7"))
        self.assertEqual(self.text("#scope"), "")

    def test_a_range_has_the_nodes_of_its_own_graph_launches(self):
        trace = replays(self.directory / "a.gtrace")
        self.show(trace, fragment="scope=range:token/2")
        self.assert_equals_stats(trace, "token/2", "Kernels", "Lines")
        self.assertEqual(self.counts(), {"attend": 1, "sample": 1})
        self.follow("projection=4")
        self.assertEqual((self.text("#scope b"), self.counts()),
                         ("token/3", {"attend": 1, "sample": 1}))

    def test_nodes_whose_launches_are_not_known_count_only_with_all_of_them(self):
        trace = crafting.hung(self.directory / "a.gtrace")
        self.show(trace, fragment="scope=range:replay/0")
        self.assert_equals_stats(trace, "replay/0", "Kernels")
        self.assertEqual(self.counts()["inside"], 2)
        self.follow("scope=range:hang/0")
        self.assertNotIn("inside", self.counts())

    def test_totals_are_cut_to_the_view(self):
        trace = self.craft(3)
        kernel = harness.report(trace, "cuda_gpu_trace")[0]
        start = int(kernel["Start (ns)"]) + 1000
        self.show(trace, fragment=f"{between((start, start + 5000))}&in-view=1")
        row, = self.table("Kernels")
        self.assertEqual([number(row[title]) for title in ("Total", "Count", "Mean", "Max")],
                         [5000, 1, *[int(kernel["Duration (ns)"])] * 2])
        self.assertEqual(self.figures("Ranges"),
                         {"step": (1, 5000), "forward": (1, FIRST_STEP_NS + 50000 - start)})
        self.assertEqual([row["GPU time"] for row in self.table("Lines")], ["5,000 ns"])
        self.click("[role=tab]", "Flame graph")
        self.assertEqual(self.text("#zoomed small"), "5.000 µs")

        self.follow(between((FIRST_STEP_NS + 600000, FIRST_STEP_NS + STEP_NS + 30000)))
        self.assertEqual(self.figures("Ranges")["step"], (2, 130000))

    def test_the_nodes_of_a_graph_are_cut_to_the_view_with_their_launch(self):
        trace = harness.ROOT / "tests/traces/corpus/decoding-fixed.gtrace"
        launches = [row for row in harness.report(trace, "cuda_gpu_trace")
                    if row["Name"] == "[CUDA graph launch]"]
        start, length = (int(launches[-2][name]) for name in ("Start (ns)", "Duration (ns)"))
        self.show(trace, fragment=f"{between((start + 1, start + length - 1))}&in-view=1")
        counts, whole = self.counts(), sum(ns for _, ns in self.figures("Kernels").values())
        self.assertGreater(whole, length / 2)
        self.follow(between((start + 1, start + length // 4)))
        self.assertEqual(self.counts(), counts)
        self.assertAlmostEqual(sum(ns for _, ns in self.figures("Kernels").values()), whole / 4,
                               delta=whole / 100)

    def test_a_link_to_a_missing_scope_says_so(self):
        self.show(self.craft(3))
        for scope in "range:step/3", "range:nothing/0", "step:0", "step:99", "nonsense":
            with self.subTest(scope):
                self.follow(f"scope={scope}")
                self.assertIn(f"the scope {scope}, but", self.text("#notice"))
                self.assertEqual(self.text("#scope"), "")
