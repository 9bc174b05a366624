"""A PyTorch server that is left on has a two-second incident. e2e/incident.py has the checks."""

import importlib.util
import sys
import unittest
from pathlib import Path

import gpu_harness
import incident

SERVER = Path(__file__).resolve().with_name("torch_server.py")


@gpu_harness.needs_gpu
@unittest.skipUnless(importlib.util.find_spec("torch"), "no torch")
class Server(incident.TestCase):
    def test_top_shows_an_incident_an_alert_fires_and_analyze_explains_it(self):
        gpu_harness.note(self.check_incident([sys.executable, SERVER],
                                             gpu_harness.line_of("the incident", SERVER)))
