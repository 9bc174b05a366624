"""Simulated jobs, followers, node_exporter and Prometheus together, with the shipped rules. Only
their waits of a minute are halved; test_alert_rules.py has the rules as they are. Both servers
listen on ports of 127.0.0.1 that the system chooses."""

import contextlib
import json
import os
import signal
import urllib.parse
import urllib.request
from pathlib import Path

import harness
import prometheus

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
LISTENING = "0A"
WAIT_S = 30


def port_of(process):
    """The port on which the process listens, or None."""
    assert process.poll() is None, f"{process.args[0]} has ended"
    sockets = set()
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            sockets.add(os.readlink(link))
    for fields in map(str.split, Path("/proc/net/tcp").read_text().splitlines()[1:]):
        if fields[3] == LISTENING and f"socket:[{fields[9]}]" in sockets:
            return int(fields[1].partition(":")[2], 16)
    return None


class Live(prometheus.TestCase):
    def listen(self, name, *words):
        """Starts a server, and returns its address and its log."""
        log = self.directory / f"{name}.log"
        with open(log, "w") as file:
            process = prometheus.start([self.program(name), "--web.listen-address=127.0.0.1:0",
                                        *words], self.cleanups, stderr=file)
        harness.wait_until(lambda: port_of(process), f"{name} to listen")
        return f"127.0.0.1:{port_of(process)}", log

    def start_servers(self):
        node, _ = self.listen("prometheus-node-exporter", "--collector.disable-defaults",
                              "--collector.textfile",
                              f"--collector.textfile.directory={self.textfiles}")
        rules = self.directory / "rules.yml"
        rules.write_text(prometheus.RULES.read_text().replace("for: 1m", f"for: {WAIT_S}s")
                         .replace("_age_seconds > 60", f"_age_seconds > {WAIT_S}"))
        config = self.directory / "prometheus.yml"
        config.write_text(json.dumps({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(rules)],
            "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [node]}]}]}))
        self.address, log = self.listen("prometheus", f"--config.file={config}",
                                        f"--storage.tsdb.path={self.directory}/data")
        harness.wait_until(lambda: "Server is ready" in log.read_text(), "Prometheus")

    def ask(self, path):
        url = f"http://{self.address}/api/v1/{path}"
        with OPENER.open(url, timeout=harness.TIMEOUT_S) as reply:
            return json.load(reply)["data"]

    def query(self, expression, *labels):
        result = self.ask("query?" + urllib.parse.urlencode({"query": expression}))["result"]
        return {tuple(sample["metric"].get(label, "") for label in labels) for sample in result}

    def wait_for(self, expression):
        harness.wait_until(lambda: self.query(expression), expression, nap_s=1)

    def job(self, name, *lines, **variables):
        service = self.serve(name, **variables)
        service.tell(*lines)
        return service

    def test_each_alert_fires_for_its_fault_only(self):
        self.start_servers()
        follower = self.follow("--interval=1s", self.traces)
        sampled = {"GTRACE_TIMING": "sampled", "GTRACE_MAX_SIZE": "256K"}
        self.job("healthy", "work 90")
        for rank, (even_ms, late_ms) in enumerate([(10, 60), (12, 3), (10, 60)]):
            self.job(f"even{rank}", f"collective {even_ms}", f"work {100 - even_ms}", RANK=rank,
                     WORLD_SIZE=3, TORCHELASTIC_RUN_ID="even")
            self.job(f"late{rank}", f"collective {late_ms}", f"work {120 - late_ms}", RANK=rank,
                     WORLD_SIZE=3, TORCHELASTIC_RUN_ID="late")
        idle, hung, stopped, slower, starved, ended = (
            self.job(name, "work 90") for name in "idle hung stopped slower starved ended".split())
        server = self.job("server", "work 30", "pause 20", **sampled)
        resuming = self.job("resuming", "work 90", **sampled)
        stalled = self.job("stalled", "work 30", **sampled)
        self.job("resting", "burst 5000", **sampled)
        self.job("frozen", "burst 5000", **sampled).send("hang")

        # A second follower is killed while its job is stuck, and so leaves a file that says so.
        elsewhere = self.directory / "elsewhere"
        elsewhere.mkdir()
        self.serve(GTRACE_OUTPUT=elsewhere / "orphan.gtrace").send("hang")
        doomed = prometheus.Follower(self.textfiles / "orphan.prom", [elsewhere], self.cleanups)
        self.wait_for('gtrace_process_stuck{gpu_job="orphan"} == 1')
        doomed.stop(signal.SIGKILL)

        self.wait_for("count(count_over_time(gtrace_step_median_seconds[1h]) >= 20) == 16")
        idle.tell("work 0")
        hung.send("hang")
        stopped.process.send_signal(signal.SIGSTOP)
        slower.tell("work 180")
        starved.tell("pause 100")
        ended.process.kill()
        server.tell("incident 2000")
        resuming.tell("stall 15000")
        self.wait_for('gtrace_step_duration_seconds_sum{gpu_job="stalled"} > 65')
        stalled.tell("stall 2000")

        expected = {("GtraceJobHung", "hung", ""), ("GtraceJobHung", "frozen", ""),
                    ("GtraceJobSilent", "stopped", ""),
                    ("GtraceStraggler", "late", "1"), ("GtraceStepSlower", "slower", ""),
                    ("GtraceStepSlower", "starved", ""), ("GtraceStepSpike", "server", ""),
                    ("GtraceStepSpike", "stalled", ""), ("GtraceExportStale", "orphan", "")}
        self.wait_for(f"count({prometheus.FIRED}) >= {len(expected)}")
        self.assertEqual(self.query(prometheus.FIRED, "alertname", "gpu_job", "rank"), expected)

        self.assertEqual({rule["health"] for group in self.ask("rules")["groups"]
                          for rule in group["rules"]}, {"ok"})
        self.assertNotIn("error", json.dumps(self.ask("alerts")).lower())
        self.assertFalse(self.query("max_over_time(node_textfile_scrape_error[1h]) > 0"))
        self.assertFalse(self.query('{exported_job!=""}'))
        self.assertFalse(self.query('{gpu_job="ended"}'))
        for family in "kernel_seconds", "gpu_busy_seconds", "gpu_idle_seconds", "copy_bytes":
            self.assertEqual(self.query(f"max(resets(gtrace_{family}_total[1h])) == 0"), {()})
        self.assertEqual(follower.stop(), 0)
        self.wait_for('absent({__name__=~"gtrace_.*", gpu_job!="orphan"})')
