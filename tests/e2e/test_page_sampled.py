"""Estimated projections and findings, and what was not judged, on the page in a real browser."""

import harness
import pages
from crafting import ORIGIN_NS, POP, PUSH, Craft, us
from test_sampled import CORPUS, write_requests
from test_unjudged import TIMING_OFF, busy


class Estimates(pages.PageCase):
    def test_a_sampled_trace_has_projections_and_findings_as_estimates(self):
        path = write_requests(self.directory, is_sampled=True)
        self.show(path, fragment="projection=10")
        self.assertEqual(self.text("#inspector .caveat"), "Its time is an estimate.")
        self.click("[role=tab]", "Findings")
        self.assertRegex(self.text(".findings li"), "^gpu-idle.*from estimated times")

    def test_a_sampled_gpu_is_as_busy_as_a_timed_one(self):
        percents = []
        for name, mark in ("grad_norms-faulty", ""), ("grad_norms-faulty-sampled", "~"):
            self.show(CORPUS / f"{name}.gtrace", fragment="step=20")
            self.assertRegex(label := self.text(".row.gpu .detail"), rf"^{mark}\d+% busy$")
            percents.append(int(label.removeprefix(mark).split("%")[0]))
        self.assertAlmostEqual(percents[0], percents[1], delta=5)

    def test_a_pause_is_left_out_of_the_busy_share(self):
        craft = Craft()
        kernel = craft.define("kernel", name="work")
        craft.launch(0, kernel, us(1000))
        craft.add("window", opened=0, host_ns=ORIGIN_NS + us(2000))
        craft.add("window", opened=1, host_ns=ORIGIN_NS + us(9000))
        craft.launch(us(10_000), kernel, us(11_000))
        path = craft.write(self.directory / "paused.gtrace", us(11_000))
        for fragment, label in ("from=0&to=11000000", "50% busy"), ("from=3000000&to=8000000",
                                                                    "not recorded"):
            self.show(path, fragment=fragment)
            self.assertEqual(self.text(".row.gpu .detail"), label)

    def test_inferred_work_is_counted_and_found_once(self):
        found = []
        for is_sampled in False, True:
            self.show(write_requests(self.directory, is_sampled), fragment="find=work")
            found.append((self.text("#found"), self.text("#facts").split(" · ")[1]))
        self.assertEqual(found[0], found[1])

    def test_what_was_not_judged_is_not_shown_as_no_findings(self):
        craft = busy(Craft(mode=1), timing=TIMING_OFF)
        self.show(craft.write(self.directory / "off.gtrace", us(50_000)))
        self.click("[role=tab]", "Findings")
        self.assertEqual(self.each(".notes h2"), ["Not judged", "Where the time went"])
        self.assertRegex(self.text(".omissions li"), "sync-in-loop.*Timing was off")
        self.assertNotIn("straggler", self.text(".omissions li"))

    def test_a_straggler_is_not_judged_in_a_job_without_times(self):
        self.show(*(busy(Craft(pid=100 + rank, rank=rank, mode=1), timing=TIMING_OFF).write(
            self.directory / f"r{rank}.gtrace", us(50_000)) for rank in range(2)))
        self.click("[role=tab]", "Findings")
        self.assertRegex(self.text(".omissions li"), "^straggler, .*Timing was off")


class Periods(pages.PageCase):
    def test_a_long_range_does_not_stretch_the_page_of_a_period(self):
        second = 10**9
        craft = Craft()
        kernel = craft.define("kernel", name="work")
        craft.annotate(1000, PUSH, "serve")
        for at_ns in range(second, 1000 * second, second):
            craft.launch(at_ns, kernel, at_ns + us(100))
        craft.anchor(1000 * second)
        craft.annotate(1000 * second, POP)
        path = craft.write(self.directory / "long.gtrace", 1000 * second)
        part = self.directory / "part.gtrace"
        harness.run([harness.GTRACE, "save", "-o", part, "--filter-time=500s/510s", path])
        for operands in ["--filter-time=500s/510s", path], [part]:
            self.show(*operands)
            self.assertRegex(self.text("#facts"), r"(^| )10(\.0+)? ?s ")
