"""The steps on the page, in a real browser."""

import json
import re

import harness
import pages
from crafted_python import PythonCraft
from crafting import POP, PUSH, SYNC, us

CORPUS = harness.ROOT / "tests/traces/corpus"
VIEW = (us(1000), us(5000))


def queued_ahead(path, ranges=(), **options):
    """Writes eight steps of two kernels. The host has queued them all before the GPU has
    finished the second. `ranges` has the name of each range, and the number of steps in it."""
    craft = PythonCraft(**options)
    for step in range(8):
        at, end = 1000 + 100 * step, 1000 + 500 * step
        for name, steps in ranges:
            if step % steps == 0:
                craft.annotate(us(at - 1), PUSH, name, range=int(steps == 1))
        craft.launch_from(0, us(at), us(end + 300 + step), "solve")
        craft.launch_from(0, us(at + 50), us(end + 500), "update")
        for _, steps in reversed(ranges):
            if (step + 1) % steps == 0:
                craft.annotate(us(at + 90), POP, range=int(steps == 1))
    craft.call(us(1800), "cudaDeviceSynchronize", SYNC, duration_ns=us(3210))
    craft.anchor(us(6000))
    return craft.write(path, us(6000))


def number(text):
    return int(re.sub(r"\D", "", text))


class Steps(pages.PageCase):
    def setUp(self):
        super().setUp()
        self.tab.resize(1280, 900)

    def counts(self, tab):
        self.click("[role=tab]", tab)
        self.each("#sheet > button", "e.click()")
        return {row["Name"]: number(row["Count"]) for row in self.table(tab)}

    def test_a_page_of_a_period_names_it_and_has_only_its_work(self):
        self.show(queued_ahead(self.directory / "a.gtrace"), "--last", "1990us")
        self.assertRegex(self.text("body"), r":\d\d\.004 to \S+\.006 ")
        self.assertEqual(self.counts("Kernels"), {"solve": 2, "update": 2})

    def test_a_step_has_the_work_that_it_queued_however_late_that_ran(self):
        trace = queued_ahead(self.directory / "a.gtrace")
        self.show(trace, fragment=f"from={VIEW[0]}&to={VIEW[1]}")
        self.tab.click(self.place(us(3250), VIEW, "Steps"))
        self.assertEqual((self.text("#scope b"), self.address()["step"]), ("step 5", "5"))
        self.assertEqual(self.counts("Calls"), {"cudaLaunchKernel": 2})
        self.assertEqual({row["Name"]: row["Total"] for row in self.table("Kernels")},
                         {row["Name"]: f"{int(row['Duration (ns)']):,} ns"
                          for row in harness.report(trace, "cuda_gpu_trace")[8:10]})
        self.assertEqual([self.pixel(self.place(us(at), VIEW, "work"))[3] == 255
                          for at in (1450, 2900, 3100, 3400, 3600)],
                         [False, False, True, True, False])
        self.tab.press("]", "]", "]")
        self.assertEqual((self.text("#scope b"), self.counts("Kernels")),
                         ("step 8", {"solve": 1, "update": 1}))

    def test_steps_equal_the_report(self):
        for trace in (harness.ROOT / "examples/train.gtrace", CORPUS / "decoding-fixed.gtrace",
                      self.craft(9, "hip")):
            rows = harness.report(trace, "steps")
            self.show(trace)
            for row in rows[0], rows[len(rows) // 2], rows[-1]:
                with self.subTest(trace=trace.name, step=row["Step"]):
                    self.follow(f"step={row['Step']}")
                    facts = self.facts()
                    self.assertEqual(facts["Number"],
                                     f"{row['Step']} of {len(rows)}, {row['Phase']}")
                    self.assertIn(f"({int(row['Time (ns)']):,} ns)", facts["Duration"])
                    self.assertEqual(number(facts["Start"]), int(row["Start (ns)"]))
                    calls = self.counts("Calls")
                    self.assertEqual(sum(count for name, count in calls.items()
                                         if re.search("Launch(Kernel|$)", name)),
                                     int(row["Launches"]))

    def test_a_step_of_a_graph_has_its_nodes_and_leads_to_the_slowest(self):
        trace = CORPUS / "decoding-fixed.gtrace"
        self.show(trace, fragment="step=20")
        self.assertEqual(list(self.counts("Graphs").values()), [1])
        self.assertEqual(sum(self.counts("Kernels").values()), 51)
        self.assertRegex(self.facts()["Shares"], r"^9\d% kernels, \d% idle$")
        slowest = max((row for row in harness.report(trace, "steps") if row["Phase"] == "steady"),
                      key=lambda row: int(row["Time (ns)"]))
        self.click("#inspector dd:last-of-type button")
        self.assertEqual(self.text("#scope b"), f"step {slowest['Step']}")

    def test_a_step_is_the_same_one_on_every_gpu_of_a_job(self):
        for rank in range(2):
            queued_ahead(self.directory / f"{rank}.gtrace", rank=rank, pid=100 + rank,
                         uuid=f"GPU-{rank}")
        self.show(self.directory, fragment="process=1&step=3")
        self.assertIn("4 kernels in 2 of 2 processes", self.text("#scope"))
        self.follow("step=9")
        self.assertIn("a step with the number 9", self.text("#notice"))

    def test_a_named_range_begins_the_steps(self):
        trace = queued_ahead(self.directory / "a.gtrace", [("pair", 2), ("single", 1)])
        export = [harness.GTRACE, "export", trace, "--step-range"]
        for name, steps in ("pair", 2), ("single", 1):
            page = self.directory / f"{name}.html"
            harness.run([*export, name, "-o", page])
            self.assertEqual(self.tab.open(page, "step=2"), "ready")
            self.assertEqual(self.counts("Kernels"), {"solve": steps, "update": steps})
            last_block = page.read_text().rpartition('"application/json">')[2]
            analysis = harness.run([harness.GTRACE, "analyze", "-f", "json", "--step-range", name,
                                    trace]).stdout
            self.assertEqual(json.loads(last_block.partition("</script>")[0])["job"]["analysis"],
                             json.loads(analysis))
        for name, output, message in (("pear", "b.html", "the range 'pear' begins no steps"),
                                      ("pair", "b.json", "--step-range is for html")):
            result = harness.run([*export, name, "-o", self.directory / output], status=None)
            self.assertIn(message, result.stderr)
            self.assertFalse(result.returncode == 0 or (self.directory / output).exists())
