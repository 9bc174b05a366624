"""Estimated projections and findings, and what was not judged, on the page in a real browser."""

import pages
from crafting import Craft, us
from test_sampled import write_requests
from test_unjudged import TIMING_OFF, busy


class Estimates(pages.PageCase):
    def test_a_sampled_trace_has_projections_and_findings_as_estimates(self):
        path = write_requests(self.directory, is_sampled=True)
        self.show(path, fragment="projection=10")
        self.assertEqual(self.text("#inspector .caveat"), "Its time is an estimate.")
        self.click("[role=tab]", "Findings")
        self.assertRegex(self.text(".findings li"), "^gpu-idle.*from estimated times")

    def test_what_was_not_judged_is_not_shown_as_no_findings(self):
        craft = busy(Craft(mode=1), timing=TIMING_OFF)
        self.show(craft.write(self.directory / "off.gtrace", us(50_000)))
        self.click("[role=tab]", "Findings")
        self.assertEqual(self.each(".notes h2"), ["Not judged", "Where the time went"])
        self.assertRegex(self.text(".omissions li"), "sync-in-loop.*Timing was off")
