"""`gtrace analyze` on the stored traces of real jobs in which a library does much of the work."""

import faults
import harness
from harness import GTRACE

STORE = harness.ROOT / "tests/traces/libraries"


class Jobs(harness.TestCase):
    def test_a_healthy_lightning_job_has_no_finding(self):
        self.assertEqual(faults.findings(STORE / "lightning.gtrace"), [])

    def test_the_wait_of_a_grad_scaler_is_not_blamed_on_item(self):
        trace = STORE / "grad_scaler.gtrace"
        found, = faults.findings(trace)
        self.assertEqual((found["id"], found["line"]), ("sync-in-loop", 33))
        self.assertRegex(found["remedy"], "fused=True.*bfloat16")
        self.assertNotIn(".item()", found["remedy"])
        self.assertIn("   In:    step() of torch/amp/grad_scaler.py, and there in aten::",
                      harness.run([GTRACE, "analyze", trace]).stdout)
