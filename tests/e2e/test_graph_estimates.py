"""What the tool makes of graphs whose nodes were timed in only some launches. The traces are
crafted, so every true time is known."""

import sqlite3
from collections import Counter
from contextlib import closing

import harness
import pages
from crafting import CALL_NS, DEVICE, GRAPH, POP, PUSH, Craft, us
from harness import GTRACE

SAMPLED, UNSAMPLED = 4, 5
SERIAL, MAY_WAIT = 4, 16
NODE_MARK, COPY_NODE = 3, 1
NODE_OVERHEAD_NS = 3000  # what gtrace takes off a node's time in a trace without calibration
GRAPH_LAUNCH = "[CUDA graph launch]"
COLLECTIVE = "ncclDevKernel_AllReduce"


class Run:
    """A process that launches graphs whose kernels run one after another."""

    def __init__(self, flags=SERIAL, **process):
        self.craft = Craft(**process)
        self.flags = flags
        self.depth = 0
        self.now_ns = us(100)
        self.kernels, self.plans = {}, {}
        self.launches = Counter()
        self.true_ns, self.true_counts = Counter(), Counter()

    def plan(self, names):
        if names not in self.plans:
            for name in set(names) - self.kernels.keys():
                self.kernels[name] = self.craft.define("kernel", registers=8, name=str(name))
            self.plans[names] = plan = self.craft.define(
                "plan", nodes=len(names), marks=len(names) + 1, flags=self.flags)
            for index, name in enumerate(names):
                work = (dict(kernel=self.kernels[name], grid_x=1, grid_y=1, grid_z=1, block_x=32,
                             block_y=1, block_z=1) if isinstance(name, str)
                        else dict(kind=COPY_NODE, bytes=name, from_kind=DEVICE, to_kind=DEVICE))
                self.craft.define("node", plan=plan, start_mark=index, end_mark=index + 1, **work)
        return self.plans[names]

    def launch(self, *nodes, sampled=None, handle=1, wait_us=0, call_ns=CALL_NS):
        """Launches a graph of (kernel's name or bytes to copy, microseconds) nodes. By default, the
        launches 1, 2, 4, 8, 16 and every 32nd of an executable are sampled."""
        craft = self.craft
        self.launches[handle] += 1
        if sampled is None:
            sampled = self.launches[handle] in (1, 2, 4, 8, 16) or self.launches[handle] % 32 == 0
        plan = self.plan(tuple(name for name, _ in nodes))
        call = craft.call(self.now_ns, "cudaGraphLaunch", GRAPH, duration_ns=call_ns)
        craft.work(call, "graph", None, handle=handle, plan=plan,
                   node_timing=SAMPLED if sampled else UNSAMPLED)
        marks = [self.now_ns + us(3 + wait_us)]
        for name, length_us in nodes:
            marks.append(marks[-1] + us(length_us) + (NODE_OVERHEAD_NS if sampled else 0))
            self.true_ns[name] += us(length_us)
            self.true_counts[name] += 1
        for gpu_ns in marks if sampled else ():
            craft.add("mark", call=call, role=NODE_MARK, gpu_ns=gpu_ns)
        craft.add("mark", call=call, gpu_ns=marks[-1])
        self.now_ns = marks[-1] + us(50)

    def annotate(self, kind, text=""):
        self.depth -= kind == POP
        self.craft.annotate(self.now_ns, kind, text, range=self.depth)
        self.depth += kind == PUSH
        self.now_ns += us(10)

    def write(self, path):
        self.craft.anchor(self.now_ns)
        return self.craft.write(path, self.now_ns + us(10))


def steady(launches=100, slow_us=300, **process):
    run = Run(**process)
    for _ in range(launches):
        run.launch(("quick", 30), ("slow", slow_us), ("quick", 30))
    return run


def stats(*words):
    return harness.parse_csv(harness.run([GTRACE, "stats", "-f", "csv", *words]).stdout)


class Case(harness.TestCase):
    def write(self, run, name="run"):
        return run.write(self.directory / f"{name}.gtrace")

    def assert_near(self, found, true, share=0.005, each_ns=600):
        """Allows for the overheads that gtrace adds to each time, and takes off it."""
        self.assertEqual(found.keys(), true.keys())
        for key, (count, ns) in true.items():
            self.assertEqual(found[key][0], count, key)
            self.assertAlmostEqual(found[key][1], ns, delta=share * ns + each_ns * count, msg=key)

    def kernels(self, *words):
        return {row["Name"]: (int(row["Instances"]), int(row["Total Time (ns)"]))
                for row in stats("-r", "cuda_gpu_kern_sum", *words)}

    def assert_true_totals(self, run, **tolerance):
        self.assert_near(self.kernels(self.write(run)), {
            name: (run.true_counts[name], ns) for name, ns in run.true_ns.items()}, **tolerance)


class Estimates(Case):
    def test_a_cold_first_launch_stands_only_for_itself(self):
        run = Run(SERIAL | MAY_WAIT)
        run.launch(("cold", 900), ("other", 1000), sampled=True)
        for number in range(200):
            run.launch(("cold", 30), ("other", 1000), sampled=number == 100, wait_us=2000)
        self.assert_true_totals(run)

    def test_so_does_a_sample_that_was_disturbed(self):
        run = Run()
        for number in range(1, 200):
            run.launch(("hit", 20000 if number == 64 else 30), ("other", 500))
        self.assert_true_totals(run)

    def test_a_kernel_that_grows(self):
        run = Run()
        for number in range(640):
            run.launch(("attention", 20 + number / 4), ("gemm", 4000))
        self.assert_true_totals(run, share=0.01)

    def test_a_kernel_that_varies_takes_the_variation(self):
        run = Run()
        for number in range(600):
            run.launch(("fixed", 200), ("varying", 1000 if number % 3 == 0 else 100))
        self.assert_true_totals(run, share=0.01)

    def test_a_slowdown_between_samples_counts(self):
        run = Run()
        for number in range(64):
            factor = 3 if 40 < number < 60 else 1
            run.launch(("a", 100 * factor), ("b", 300 * factor))
        self.assert_true_totals(run)

    def test_a_wait_in_the_graph_does_not(self):
        run = Run(SERIAL | MAY_WAIT)
        for number in range(64):
            run.launch(("a", 100), ("b", 300), wait_us=5000 if 40 < number < 60 else 0)
        self.assert_true_totals(run)

    def test_executables_that_share_a_plan_keep_their_own_times(self):
        run = Run()
        for _ in range(100):
            run.launch(("a", 100), ("b", 300), handle=1)
            run.launch(("a", 300), ("b", 100), handle=2)
        self.assert_true_totals(run)

    def test_a_plan_without_samples_takes_its_times_from_others(self):
        run = steady(10)
        for _ in range(300):
            run.launch(("slow", 300), ("new", 700), ("quick", 30), sampled=False, handle=2)
        self.assert_true_totals(run)

    def test_nodes_like_nothing_timed_share_their_launch(self):
        run = Run()
        run.launch(("a", 100), ("b", 300), sampled=False)
        path = self.write(run)
        self.assert_near(self.kernels(path), {"a": (1, us(200)), "b": (1, us(200))})
        self.assertIn("2 never-timed graph nodes", harness.run([GTRACE, "stats", path]).stderr)

    def test_copies_share_it_by_size(self):
        run = Run()
        run.launch((100 << 20, 100), (900 << 20, 900), sampled=False)
        [row] = harness.report(self.write(run), "cuda_gpu_mem_time_sum")
        self.assertAlmostEqual(int(row["Min (ns)"]), us(100), delta=us(1))
        self.assertAlmostEqual(int(row["Max (ns)"]), us(900), delta=us(1))


class Reports(Case):
    def test_summaries_count_the_nodes_and_listings_the_launches(self):
        path = self.write(steady())
        summary = harness.run([GTRACE, "stats", path]).stdout
        self.assertRegex(summary, r"~30\.\d+ms +100 ~30\d\.\d+us +30\d\.\d+us +30\d\.\d+us +slow")
        self.assertNotIn(GRAPH_LAUNCH, summary)
        self.assertEqual(Counter(row["Name"] for row in harness.report(path, "cuda_gpu_trace")),
                         {GRAPH_LAUNCH: 100, "slow": 8, "quick": 16})
        for name, count in (("cuda_kern_exec_sum", "Count"), ("launch_stats", "Instances"),
                            ("cuda_gpu_kern_gb_sum", "Instances"), ("cuda_gpu_sum", "Instances")):
            self.assertEqual(sorted(int(row[count]) for row in harness.report(path, name)),
                             [100, 200], name)

    def test_the_mean_call_is_that_of_all_launches_whatever_other_reports_are_asked_for(self):
        run = Run()
        for number in range(100):
            run.annotate(PUSH, f"step {number // 7}")
            run.launch(("slow", 300), call_ns=1000 + 20 * number)
            run.annotate(POP)
        path = self.write(run)
        for other in "cuda_api_sum", "lines", "nvtx_kern_sum":
            row = stats("-r", f"cuda_kern_exec_sum,{other}", path)[0]
            self.assertAlmostEqual(float(row["AAvg (ns)"]), 1990, delta=1, msg=other)

    def phases(self):
        """Returns a trace with 40 launches before a range, 7 longer ones in it and 53 after it, and
        the range's period. None of the 7 is a sample."""
        run = steady(40)
        run.annotate(PUSH, "middle")
        begin_ns = run.now_ns
        for _ in range(7):
            run.annotate(PUSH, "step")
            run.launch(("quick", 60), ("slow", 600), ("quick", 60))
            run.annotate(POP)
        period = begin_ns, run.now_ns
        run.annotate(POP)
        for _ in range(53):
            run.launch(("quick", 30), ("slow", 300), ("quick", 30))
        return self.write(run), period

    def test_filters_keep_the_launches_that_they_select(self):
        path, (begin_ns, end_ns) = self.phases()
        for option in "--filter-nvtx=middle", f"--filter-time={begin_ns}/{end_ns}":
            self.assert_near(self.kernels(option, path),
                             {"quick": (14, 14 * us(60)), "slow": (7, 7 * us(600))})

    def test_ranges_get_the_kernels_of_their_launches(self):
        path, _ = self.phases()
        rows = stats("-r", "nvtx_kern_sum", "-k", "slow", path)
        self.assert_near({(row["NVTX Range"], row["NVTX Inst"]):
                          (int(row["Kern Inst"]), int(row["Total Time (ns)"])) for row in rows},
                         {("", "0"): (93, 93 * us(300)), (":middle", "1"): (7, 7 * us(600)),
                          (":step", "7"): (7, 7 * us(600))})
        self.assertEqual({row["Name"]: row["Instances"]
                          for row in harness.report(path, "cuda_gpu_kern_sum:nvtx-name")},
                         {"slow": "93", "quick": "186", "step/slow": "7", "step/quick": "14"})

    def test_exports_count_every_run_once(self):
        path, (begin_ns, end_ns) = self.phases()
        totals = self.kernels(path)
        folded = Counter()
        for line in harness.run([GTRACE, "export", "-t", "folded", "-o", "-", path]
                                ).stdout.splitlines():
            stack, ns = line.rsplit(" ", 1)
            folded[stack.split(";")[-1], stack.startswith("middle/step;")] += int(ns)
        self.assertAlmostEqual(folded.total(), sum(ns for _, ns in totals.values()), delta=300)
        self.assertAlmostEqual(folded["slow", True], 7 * us(600), delta=us(30))
        for words, launches in ((), 100), ((f"--times={begin_ns}/{end_ns}",), 7):
            database = self.directory / f"{launches}.sqlite"
            harness.run([GTRACE, "export", "-t", "sqlite", "--lazy=false", "-o", database, *words,
                         path])
            with closing(sqlite3.connect(database)) as connection:
                self.assertEqual(connection.execute("""SELECT
                    (SELECT COUNT(*) FROM CUPTI_ACTIVITY_KIND_GRAPH_TRACE),
                    (SELECT COUNT(*) FROM CUPTI_ACTIVITY_KIND_KERNEL) +
                    (SELECT SUM(runs) FROM GTRACE_OTHER_OPERATIONS)""").fetchone(),
                                 (launches, 3 * launches))

    def test_a_straggler_shows_in_launches_that_were_not_sampled(self):
        for rank in range(3):
            run = Run(rank=rank, pid=100 + rank, uuid=f"GPU-{rank}")
            for number in range(1, 100):
                waits = rank != 1 and 32 < number < 64
                run.now_ns += us(2900) if rank == 1 and 32 < number < 64 else 0
                run.launch(("work", 500), (COLLECTIVE, 3000 if waits else 100))
            self.write(run, f"rank{rank}")
        text = harness.run([GTRACE, "stats", "--per-rank", self.directory]).stdout
        self.assertIn("The straggler is rank 1", text)
        self.assertRegex(text, r"\n +99 +~(99|100)\.\d+ms +~49\.\d+ms +rank 0")

    def test_the_gate_judges_graphs(self):
        def write(name, slow_us):
            run = Run()
            run.launch(("quick", 500), ("slow", 5000), ("quick", 30))
            for _ in range(200):
                run.launch(("quick", 10), ("slow", slow_us), ("quick", 90))
            return self.write(run, name)
        gate = [GTRACE, "diff", "--fail-above", "5%", write("before", 300)]
        harness.run([*gate, write("same", 303)])
        notes = harness.run([*gate, write("slower", 340)], status=3).stderr
        self.assertIn("regression: slow", notes)
        self.assertNotIn("regression: quick", notes)


class Page(pages.PageCase, Case):
    phases = Reports.phases

    def figures(self):
        return {row["Name"]: (int(row["Count"]), int("".join(filter(str.isdigit, row["Total"]))))
                for row in self.table("Kernels")}

    def test_its_summary_equals_stats(self):
        path, (begin_ns, end_ns) = self.phases()
        self.show(path, fragment=f"from={begin_ns}&to={end_ns}")
        # The page keeps the places of launches apart, and each estimate is rounded to a nanosecond.
        self.assert_near(self.figures(), self.kernels(path), share=0, each_ns=1)
        self.click("#in-view")
        self.assert_near(self.figures(), self.kernels("--filter-nvtx=middle", path))
