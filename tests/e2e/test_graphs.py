"""The work inside CUDA graphs is counted, and on request timed, as the simulator ran it."""

import signal
from collections import Counter

import harness
import tracing

PROGRAM = tracing.PROGRAMS / "graphs"
NODES = {"GTRACE_CUDA_GRAPH_TRACE": "node"}
NOT_ASKED, TIMED, UNSUPPORTED, UNTIMED = range(4)
CONDITIONAL, INCOMPLETE = 1, 2
KINDS = ("kernel", "copy", "memset")
GRAPH_LAUNCH = "[CUDA graph launch]"
KILLED = -signal.SIGKILL


def timings(trace):
    return [launch["node_timing"] for launch in trace.of_type("graph")]


def flags(trace):
    return [trace.definitions[launch["plan"]]["flags"] for launch in trace.of_type("graph")]


def planned(trace):
    """Counts the operations that the graph launches should have run according to their plans, by
    kind and by kernel name or size."""
    nodes = {node["id"]: node for node in trace.of_type("node")}
    launches = Counter(launch["plan"] for launch in trace.of_type("graph"))
    work = Counter()
    for node in nodes.values():
        what = trace.definitions[node["kernel"]]["name"] if node["kernel"] else node["bytes"]
        work[KINDS[node["kind"]], what] += launches[node["plan"]]
    return work


def by_name_and_time(work):
    """Sorts the trace's spans or the simulator's items into the same order. Copies and memsets are
    named differently in the two, so they come first, sorted by time alone."""
    return sorted(work, key=lambda each: (each.name if each.name[0].islower() else "",
                                          each.start_ns))


class GraphCase(tracing.TracedCase):
    def ran(self):
        return Counter((item.kind, item.name if item.kind == "kernel" else item.size)
                       for item in self.items())

    def counted(self, scenario, env=None):
        trace = self.trace_unnoticed(PROGRAM, scenario, env=env)
        self.assertEqual(planned(trace), self.ran())
        self.assert_whole(trace, {name: count for (kind, name), count in self.ran().items()
                                  if kind == "kernel"})
        return trace


class Graphs(GraphCase):
    virtual_time = True

    def assert_nodes_timed(self, trace):
        self.assertEqual(set(timings(trace)), {TIMED})
        self.assert_all_timed(trace)
        spans, items = by_name_and_time(trace.spans()), by_name_and_time(self.items())
        self.assertEqual([span.name for span in spans if span.name[0] != "["],
                         [item.name for item in items if item.kind == "kernel"])
        self.assert_match(spans, items)

    def check_both_modes(self, scenario, env=None):
        trace = self.counted(scenario, env)
        self.assertEqual(set(timings(trace)), {NOT_ASKED})
        self.assertEqual({span.name for span in trace.spans()}, {GRAPH_LAUNCH})
        ran = self.ran()
        trace = self.counted(scenario, {**NODES, **(env or {})})
        self.assertEqual(self.ran(), ran)
        self.assertEqual(set(flags(trace)), {0})
        self.assert_nodes_timed(trace)
        return trace

    def test_a_capture_with_branches(self):
        trace = self.check_both_modes("captured")
        last = {item.name: item for item in self.items()}
        self.assertLess(last["spin_right"].start_ns, last["spin_left"].end_ns)
        self.assertIn("[CUDA memcpy Device-to-Host]", {span.name for span in trace.spans()})

    def test_an_old_driver(self):
        self.check_both_modes("captured", {"LD_LIBRARY_PATH": harness.BUILD / "sim-11.8"})

    def test_child_graphs(self):
        self.check_both_modes("nested")

    def test_changes_to_single_nodes(self):
        trace = self.check_both_modes("changed")
        self.assertEqual({(row["Name"], row["GrdX"]) for row in trace.rows if row["GrdX"]},
                         {("spin_a", "1"), ("spin_b", "2"), ("spin_c", "3"), ("spin_d", "4")})

    def test_whole_updates(self):
        self.check_both_modes("updated")

    def test_updates_of_arguments_define_nothing_and_old_plans_are_reused(self):
        self.assertEqual(len(self.check_both_modes("every_token").of_type("plan")), 2)

    def test_a_graph_is_timed_during_a_capture_and_cannot_be_captured(self):
        self.check_both_modes("during_capture")

    def test_graphs_end_with_their_context(self):
        self.check_both_modes("contexts")

    def test_a_launch_with_a_dead_stream_or_graph_only_fails(self):
        self.check_both_modes("stale_handles")

    def test_threads_share_an_executable(self):
        self.check_both_modes("threads")

    def test_a_programmatic_edge_overlaps_unless_nodes_are_timed(self):
        for env, overlaps in ((None, True), (NODES, False)):
            trace = self.counted("programmatic", env)
            first, second = self.items()[:2]
            self.assertEqual(second.start_ns < first.end_ns, overlaps)
        self.assert_nodes_timed(trace)

    def test_every_timing_mode_has_plans(self):
        for mode in ("off", "sampled", "precise"):
            with self.subTest(mode):
                self.counted("changed", {"GTRACE_TIMING": mode})
                trace = self.counted("changed", {"GTRACE_TIMING": mode, **NODES})
                self.assertEqual(set(timings(trace)), {NOT_ASKED if mode == "off" else TIMED})

    def test_graphs_that_cannot_be_copied_stay_one_span(self):
        trace = self.trace_unnoticed(PROGRAM, "uncopyable", env=NODES)
        self.assertEqual(timings(trace), [UNSUPPORTED] * 4)
        self.assertEqual(flags(trace), [CONDITIONAL, 0, INCOMPLETE, INCOMPLETE])
        self.assertEqual(self.ran() - planned(trace), {("kernel", "spin_body"): 1})
        self.assertEqual([span.name for span in trace.spans()], [GRAPH_LAUNCH] * 4)

    def test_a_change_to_a_node_that_cannot_be_told_ends_the_shadow(self):
        trace = self.counted("updated_ambiguously", NODES)
        self.assertEqual((timings(trace), flags(trace)), ([TIMED, UNSUPPORTED], [0, INCOMPLETE]))

    def test_a_shadow_that_fails_to_launch_gives_way(self):
        trace = self.counted("captured", {"GTSIM_NO_EVENT_NODES": 1, **NODES})
        self.assertEqual(timings(trace), [UNSUPPORTED] * 5)

    def test_launches_stay_in_order_when_the_shadow_changes(self):
        trace = self.counted("across_streams", NODES)
        self.assertEqual(timings(trace), [TIMED, TIMED, UNSUPPORTED])
        items = sorted(self.items(), key=lambda item: item.start_ns)
        for earlier, later in zip(items, items[1:]):
            self.assertLess(earlier.end_ns, later.start_ns)

    def test_a_stream_that_waits_for_the_launcher_does_not_hang_it(self):
        trace = self.counted("held_stream", NODES)
        self.assertEqual(timings(trace), [TIMED] * 3 + [UNTIMED] * 5 + [TIMED])

    def test_nor_does_one_that_other_work_has_filled(self):
        for mode in ("events", "sampled"):
            with self.subTest(mode):
                trace = self.trace(PROGRAM, "held_behind_launches",
                                   env={"GTRACE_TIMING": mode, **NODES})
                self.assertEqual(timings(trace), [UNTIMED, TIMED])

    def test_a_long_graph_that_may_wait_for_the_launcher_stays_one_span(self):
        self.assertEqual(timings(self.counted("held_inside", NODES)), [UNSUPPORTED] * 2)

    def test_a_long_graph_is_timed_once_it_has_ended_by_itself(self):
        self.assertEqual(timings(self.counted("long_chain", NODES)), [UNTIMED] + [TIMED] * 3)
        trace = self.trace(PROGRAM, "endless", env=NODES, status=KILLED)
        self.assertEqual(timings(trace), [UNTIMED] * 2)


class Plans(GraphCase):
    """These tests check no times, so they use the real clock, where threads run in parallel."""

    def test_threads_share_an_executable(self):
        for env in (None, NODES):
            self.counted("threads", env)

    def test_a_graph_of_tens_of_thousands_of_nodes(self):
        self.assertEqual(timings(self.counted("huge", NODES)), [UNSUPPORTED] * 2)
        trace = self.trace(PROGRAM, "huge", env={"GTRACE_MAX_SIZE": "1M"})
        self.assertEqual(trace.kernels(), {"spin": 60000})

    def test_a_kill_loses_no_plan(self):
        trace = self.trace(PROGRAM, "ever_new", status=KILLED)
        self.assertEqual(trace.kernels(), {"spin": 100})
        self.assertEqual([node["grid_x"] for node in trace.of_type("node")], list(range(1, 101)))

    def test_a_size_limit_keeps_the_plans_in_force(self):
        for scenario, status in (("outlived", 0), ("outlived_and_killed", KILLED)):
            with self.subTest(scenario):
                trace = self.trace(PROGRAM, scenario, status=status,
                                   env={"GTRACE_MAX_SIZE": "256k", "GTSIM_KERNEL_NS": 1})
                self.assertIn("dropped", trace.notes())
                self.assertEqual(trace.kernels()["spin_inside"], 900)
                # Of the 101 plans, the trace keeps the one in use and a few recent ones that might
                # be used again.
                self.assertLess(len({plan["id"] for plan in trace.of_type("plan")}), 20)

    def test_a_segment_restates_the_plans_that_it_uses(self):
        trace = self.trace(PROGRAM, "outlived", env={"GTSIM_KERNEL_NS": 1})
        plan = trace.of_type("graph")[-1]["plan"]
        stated = [record["type"] for record in trace.records
                  if (record["type"], record.get("id")) == ("plan", plan)
                  or (record["type"], record.get("plan")) == ("node", plan)]
        self.assertEqual(stated, (["plan"] + ["node"] * 300) * 2)
