"""The checks of incident.py, on the simulator."""

import harness
import incident
import prometheus

SOURCE = harness.ROOT / "tests/e2e/programs/service.c"


class Incident(incident.TestCase):
    @harness.not_under("asan", "tsan", because="test_prometheus.py runs the same code")
    def test_top_shows_it_an_alert_fires_and_analyze_explains_it(self):
        number, = (number for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
                   if text.endswith("/* the incident */"))
        self.check_incident([prometheus.SERVICE], f"{SOURCE.name}:{number} ", harness.SIMULATOR)
