"""The work inside CUDA graphs is counted and timed as the simulator ran it."""

import signal
from collections import Counter

import faults
import harness
import tracing

PROGRAM = tracing.PROGRAMS / "graphs"
NODES = {"GTRACE_CUDA_GRAPH_TRACE": "node"}
NOT_ASKED, TIMED, UNSUPPORTED, UNTIMED, SAMPLED, UNSAMPLED = range(6)
CONDITIONAL, INCOMPLETE, SERIAL, BRANCHES, MAY_WAIT = 1, 2, 4, 8, 16
KINDS = ("kernel", "copy", "memset")
GRAPH_LAUNCH = "[CUDA graph launch]"
KILLED = -signal.SIGKILL


def pairwise(items):
    return zip(items, items[1:])


def timings(trace):
    return [launch["node_timing"] for launch in trace.of_type("graph")]


def sampled(trace):
    """The numbers of the sampled launches, from 1."""
    return [number for number, timing in enumerate(timings(trace), 1) if timing == SAMPLED]


def flags(trace, mask=CONDITIONAL | INCOMPLETE):
    return [trace.definitions[launch["plan"]]["flags"] & mask for launch in trace.of_type("graph")]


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


class TimedCase(GraphCase):
    virtual_time = True

    def assert_totals(self, trace, margin_ns=tracing.MARGIN_NS, share=0.0):
        """Checks that each kernel's total is what the simulator ran, to within `margin_ns` for each
        launch and a share of the whole, and that no time is counted under the graph's launches."""
        true = Counter()
        for item in self.items():
            if item.kind == "kernel":
                true[item.name] += tracing.length(item) + tracing.ADDED_NS
        rows = harness.report(trace.path, "cuda_gpu_kern_sum")
        self.assertEqual({row["Name"] for row in rows}, set(true))
        for row in rows:
            self.assertAlmostEqual(int(row["Total Time (ns)"]), true[row["Name"]], msg=row["Name"],
                                   delta=margin_ns * int(row["Instances"])
                                   + share * true[row["Name"]])
        self.assertNotRegex(harness.run([harness.GTRACE, "stats", trace.path]).stdout,
                            "%.*graph launch")

    def assert_nodes_timed(self, trace):
        self.assertEqual(set(timings(trace)), {TIMED})
        self.assert_all_timed(trace)
        spans, items = by_name_and_time(trace.spans()), by_name_and_time(self.items())
        self.assertEqual([span.name for span in spans if span.name[0] != "["],
                         [item.name for item in items if item.kind == "kernel"])
        self.assertEqual(len(spans), len(items))
        for span, item in zip(spans, items):
            # The stamp after a copy or memset is a plain one, which the simulator runs 1 us later.
            self.assert_lasts(span, tracing.length(item),
                              tracing.MARGIN_NS + (0 if item.kind == "kernel" else 1000))
            self.assertAlmostEqual(span.end_ns, item.end_ns, delta=3000, msg=span)

    def assert_in_turn(self):
        items = sorted(self.items(), key=lambda item: item.start_ns)
        for earlier, later in pairwise(items):
            self.assertLess(earlier.end_ns, later.start_ns)

    def check_both_modes(self, scenario, env=None, **tolerance):
        trace = self.counted(scenario, env)
        self.assertEqual(timings(trace)[0], SAMPLED)
        self.assertLessEqual(set(timings(trace)), {SAMPLED, UNSAMPLED})
        self.assertEqual([span.call for span in trace.spans() if span.name == GRAPH_LAUNCH],
                         sorted(launch["call"] for launch in trace.of_type("graph")))
        self.assert_totals(trace, **tolerance)
        ran = self.ran()
        trace = self.counted(scenario, {**NODES, **(env or {})})
        self.assertEqual(self.ran(), ran)
        self.assertEqual(set(flags(trace)), {0})
        self.assert_nodes_timed(trace)
        return trace


class Graphs(TimedCase):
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

    def test_a_node_that_is_switched_runs_as_it_does_untraced(self):
        for env, timed in (None, SAMPLED), (NODES, TIMED):
            trace = self.counted("switched", env)
            self.assertEqual(self.ran()["kernel", "spin_left"], 2 + 10 + 1)
            self.assertEqual(timings(trace), [timed] * 2 + [UNSUPPORTED] * 24)
            self.assert_totals(trace, share=0.05)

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

    def test_a_gpu_without_dependent_launches(self):
        self.check_both_modes("captured", {"GTSIM_ARCH": 80})

    def test_no_update_leaves_a_stale_shadow(self):
        for scenario in ("changed_every_launch", "updated_every_launch",
                         "child_changed_every_launch"):
            for env in None, NODES:
                with self.subTest(scenario, env=env):
                    trace = self.counted(scenario, env)
                    self.assertEqual([tracing.length(item) for item in self.items()],
                                     [1000 * (100 + number) for number in range(100)])
                    self.assertEqual(sampled(trace)[:6], [] if env else [1, 2, 4, 8, 16, 32])
                    self.assert_totals(trace, share=0 if env else 0.02)

    def test_a_kernel_whose_module_is_gone_is_not_instantiated(self):
        trace = self.counted("unloaded")
        self.assertEqual(timings(trace), [UNSAMPLED] * 2)
        self.assert_totals(trace)

    def test_a_programmatic_edge_overlaps_as_it_does_untraced(self):
        for scenario, overlaps in ("programmatic", True), ("programmatic_after_end", False):
            for env in None, NODES:
                with self.subTest(scenario, env=env):
                    trace = self.counted(scenario, env)
                    self.assertEqual(timings(trace),
                                     [TIMED] * 3 if env else [SAMPLED, SAMPLED, UNSAMPLED])
                    items = by_name_and_time(self.items())
                    self.assertEqual([second.start_ns < first.end_ns
                                      for first, second in zip(items[:3], items[3:])],
                                     [overlaps] * 3)

    def test_a_plan_says_how_its_nodes_fit_together(self):
        for scenario, shape in (("long_chain", SERIAL), ("captured", BRANCHES),
                                ("changed", SERIAL | MAY_WAIT)):
            self.assertEqual(set(flags(self.trace(PROGRAM, scenario), ~0)), {shape}, scenario)

    def test_every_timing_mode_has_plans(self):
        for mode in ("off", "sampled", "stamps", "all", "precise"):
            with self.subTest(mode):
                trace = self.counted("changed", {"GTRACE_TIMING": mode})
                if mode != "off":
                    self.assert_totals(trace)
                trace = self.counted("changed", {"GTRACE_TIMING": mode, **NODES})
                self.assertEqual(set(timings(trace)), {NOT_ASKED if mode == "off" else TIMED})

    def test_graphs_that_cannot_be_copied_stay_one_span(self):
        for env in None, NODES:
            trace = self.trace_unnoticed(PROGRAM, "uncopyable", env=env)
            self.assertEqual(timings(trace), [UNSUPPORTED] * 4)
            self.assertEqual(flags(trace), [CONDITIONAL, 0, INCOMPLETE, INCOMPLETE])
            self.assertEqual(self.ran() - planned(trace), {("kernel", "spin_body"): 1})
            self.assertEqual([span.name for span in trace.spans()], [GRAPH_LAUNCH] * 4)

    def test_their_kernels_take_as_long_as_they_do_outside(self):
        trace = self.trace_unnoticed(PROGRAM, "allocating")
        self.assertEqual(set(timings(trace)), {UNSUPPORTED})
        self.assert_totals(trace)

    def test_another_profiler_sees_no_stamps(self):
        trace = self.counted("long_chain", {"CUDA_INJECTION64_PATH": "libother.so"})
        self.assertEqual(timings(trace), [UNSUPPORTED] * 4)
        self.assertEqual([line for line in self.log_lines() if " stamp " in line], [])
        self.assert_totals(trace, margin_ns=1000)

    def test_a_change_to_a_node_that_cannot_be_told_ends_the_shadow(self):
        trace = self.counted("updated_ambiguously", NODES)
        self.assertEqual((timings(trace), flags(trace)), ([TIMED, UNSUPPORTED], [0, INCOMPLETE]))

    def test_a_shadow_that_fails_to_launch_gives_way(self):
        for env in {}, NODES:
            trace = self.counted("long_chain", {"GTSIM_MOST_GRAPH_NODES": 700, **env})
            self.assertEqual(timings(trace), [UNSUPPORTED] * 4)

    def test_launches_stay_in_order_when_the_shadow_changes(self):
        for env, timed in (None, SAMPLED), (NODES, TIMED):
            trace = self.counted("across_streams", env)
            self.assertEqual(timings(trace)[:2], [timed, timed])
            self.assertIn(timings(trace)[2], (UNSUPPORTED, UNSAMPLED))
            self.assert_in_turn()

    def test_a_shadow_and_its_executable_take_turns_across_streams(self):
        trace = self.counted("alternating_streams")
        self.assertEqual(sampled(trace), [1, 2, 4, 8, 16, 32])
        self.assert_in_turn()
        self.assert_totals(trace)

    def test_a_stream_that_waits_for_the_launcher_does_not_hang_it(self):
        """Half of the simulator's queue is the 1,024 items of a real one."""
        for mode in "events", "sampled":
            for env in {}, NODES:
                with self.subTest(mode, env=env):
                    self.assert_totals(self.counted("held_stream", {
                        "GTRACE_TIMING": mode, "CUDA_SCALE_LAUNCH_QUEUES": "0.5x", **env}))

    def test_nor_does_one_that_other_work_has_filled(self):
        for mode in ("events", "sampled"):
            with self.subTest(mode):
                self.assertEqual(self.trace(PROGRAM, "held_behind_launches", env={
                    "GTRACE_TIMING": mode, **NODES}).kernels(), {"plain": 901, "spin": 200})

    def test_nor_does_one_whose_first_work_is_a_graph_without_an_end_mark(self):
        for env in NODES, {"CUDA_DEVICE_MAX_CONNECTIONS": 1}:
            with self.subTest(**env):
                trace = self.trace(PROGRAM, "held_before_launches", env={
                    "LD_LIBRARY_PATH": harness.BUILD / "sim-11.8", **env})
                self.assertEqual(trace.kernels(), {"plain": 1901, "spin": 4})

    def test_nor_does_a_long_graph_that_waits_for_the_launcher(self):
        self.assertEqual(timings(self.counted("held_inside")), [SAMPLED] * 2)

    def test_a_shadow_is_instantiated_only_while_the_gpu_is_idle(self):
        for scenario in ("instantiated_behind_a_wait", "instantiated_beside_a_kernel",
                         "updated_beside_a_kernel", "instantiated_behind_a_copy_and_a_wait"):
            for env, expected in (({}, [UNSAMPLED, UNSAMPLED, SAMPLED]),
                                  ({"GTRACE_TIMING": "sampled"}, [UNSAMPLED, UNSAMPLED, SAMPLED]),
                                  (NODES, [UNTIMED, UNTIMED, TIMED])):
                with self.subTest(scenario, **env):
                    self.assertEqual(timings(self.trace(PROGRAM, scenario, env=env)), expected)

    def test_a_function_that_gtrace_does_not_know_may_have_queued_work(self):
        trace = self.trace(PROGRAM, "instantiated_beside_unseen_work",
                           env={"GTSIM_DRIVER_VERSION": 14000})
        self.assertEqual(timings(trace), [UNSUPPORTED] * 3)

    def test_waits_for_an_idle_gpu_that_are_cut_short_are_not_repeated(self):
        trace = self.trace(PROGRAM, "launched_beside_a_thread")
        self.assertEqual(timings(trace), [UNSAMPLED] * 100)
        starts = [trace.calls[launch["call"]]["start_ns"] for launch in trace.of_type("graph")]
        self.assertLess(starts[-1] - starts[0], 110_000_000)

    def test_a_wait_for_work_that_has_ended_does_not_keep_the_gpu_busy(self):
        self.assertEqual(timings(self.trace(PROGRAM, "beside_a_stream_that_ends_in_a_wait")),
                         [SAMPLED] * 2)

    def test_launches_that_the_log_has_no_room_for_are_estimated(self):
        trace = self.trace(PROGRAM, "full_log", env=NODES)
        self.assertEqual(timings(trace), [TIMED] * 32 + [UNTIMED] * 2 + [TIMED])
        self.assertEqual(trace.kernels(), {"spin": 35 * 1999})
        self.assert_totals(trace)

    def test_the_stamps_of_an_abandoned_launch_are_not_given_to_the_next(self):
        [span] = [span for span in self.trace(PROGRAM, "abandoned").spans() if span.name == "spin"]
        self.assert_lasts(span, 300_000)

    def test_a_kill_keeps_the_times(self):
        self.assert_totals(self.trace(PROGRAM, "killed_after_launches", status=KILLED))

    def test_a_graph_that_never_ends_has_no_times(self):
        trace = self.trace(PROGRAM, "endless", status=KILLED)
        [row] = harness.report(trace.path, "cuda_gpu_kern_sum")
        self.assertEqual((row["Instances"], row["Total Time (ns)"]), ("1400", ""))
        self.assertIn("2 unfinished", trace.notes())


class SideStamps(TimedCase):
    def delayed(self):
        """The numbers of the kernels that began over 2 us after the kernel before them."""
        return [int(later.name[5:7]) for earlier, later in pairwise(self.path())
                if earlier.kind == later.kind == "kernel" and earlier.name < later.name
                and later.start_ns - earlier.end_ns > 2000]

    def path(self):
        return sorted((item for item in self.items() if item.name != "spin_branch"),
                      key=lambda item: item.start_ns)

    def test_only_a_short_run_is_delayed_before_and_after_an_update(self):
        for env in None, NODES:
            trace = self.counted("runs_between_memsets", env)
            self.assertEqual(self.delayed(), [6, 7] * 2)
            self.assert_in_turn()
            self.assert_totals(trace)
        self.assert_nodes_timed(trace)

    def test_there_are_none_before_sm_90(self):
        self.check_both_modes("runs_between_memsets", {"GTSIM_ARCH": 80})
        self.assertEqual(self.delayed(), [1, 2, 3, 6, 7, 10, 11, 12, 13] * 2)

    def test_only_node_mode_adds_a_branch_to_a_graph_that_has_some(self):
        for env, delayed in (None, [1, 2, 3] * 2), (NODES, []):
            self.assert_totals(self.counted("run_beside_a_branch", env))
            self.assertEqual(self.delayed(), delayed)

    def test_programmatic_edges_overlap_and_the_others_do_not(self):
        trace = self.counted("run_with_programmatic_edges", NODES)
        items = self.path()
        self.assertEqual([later.start_ns < earlier.end_ns for earlier, later in pairwise(items)],
                         [True, True, False, True, False, False, True, True, False, True, False])
        self.assertEqual(len(trace.spans()), len(items))
        for span, item in zip(by_name_and_time(trace.spans()), by_name_and_time(items)):
            self.assertAlmostEqual(span.end_ns, item.end_ns, delta=3000, msg=span)


class SkippedUpdates(TimedCase):
    def test_few_updates_are_made_twice_unless_every_launch_is_timed(self):
        trace = self.trace(PROGRAM, "changed_often")
        self.assertIn(int(self.result.stdout), range(1020, 1080))
        self.assertGreater(len(sampled(trace)), 25)
        self.trace(PROGRAM, "changed_often", env=NODES)
        self.assertEqual(int(self.result.stdout), 2000)

    def test_a_shadow_that_lacks_an_update_waits_for_the_next(self):
        trace = self.counted("changed_with_a_break")
        self.assertEqual([tracing.length(item) for item in self.items()
                          if item.name == "spin_first"],
                         [1000 * (139 if 40 <= number < 140 else 100 + number)
                          for number in range(300)])
        self.assertEqual(sampled(trace)[:7], [1, 2, 4, 8, 16, 32, 141])
        self.assert_totals(trace, share=0.02)


class Neighbours(TimedCase):
    def events_of_graphs(self, trace):
        launches = {launch["call"] for launch in trace.of_type("graph")}
        return [mark for mark in trace.of_type("mark") if mark["call"] in launches]

    def assert_kernels_are_right(self, trace):
        spans = [span for span in trace.spans() if span.name == "spin_outside"]
        self.assertEqual(len(spans), 4)
        for span in spans:
            # The event that keeps a graph's launches in order takes 1 us in the simulator.
            self.assert_lasts(span, 200_000, tracing.MARGIN_NS + 1000)
        inside = [span for span in trace.spans() if span.name == "spin_inside"]
        self.assertGreaterEqual(len(inside), 2)
        for span in inside:
            self.assert_lasts(span, 100_000)

    def test_node_mode_needs_no_events_around_a_graph_of_kernels(self):
        trace = self.trace_unnoticed(PROGRAM, "between_kernels", env=NODES)
        self.assertEqual(self.events_of_graphs(trace), [])
        self.assertEqual(timings(trace), [TIMED] * 3)
        self.assert_kernels_are_right(trace)

    def test_a_host_node_at_the_end_is_no_part_of_the_next_kernel(self):
        for mode in {}, NODES:
            for queues in {}, {"CUDA_DEVICE_MAX_CONNECTIONS": 1}:
                with self.subTest(**mode, **queues):
                    self.assert_kernels_are_right(
                        self.trace(PROGRAM, "ending_in_a_host_node", env={**mode, **queues}))


class Analysis(TimedCase):
    def test_a_finding_about_a_kernel_covers_all_launches(self):
        [found] = [each for each in faults.findings(self.trace(PROGRAM, "one_block").path)
                   if each["id"] == "small-grid"]
        # The first of the 100 steps is warm-up.
        self.assertRegex(found["evidence"], r"spin_alone takes 198\.\d+ ?ms in 198 launches")


class Schedule(TimedCase):
    def test_the_first_launches_are_sampled_and_then_about_one_in_32(self):
        trace = self.counted("many_launches")
        numbers = sampled(trace)
        self.assertEqual(numbers[:6], [1, 2, 4, 8, 16, 32])
        gaps = [later - earlier for earlier, later in zip(numbers[5:], numbers[6:])]
        self.assertAlmostEqual(sum(gaps) / len(gaps), 32, delta=5)
        self.assertGreater(len(set(gaps)), 8)
        self.assert_totals(trace)
        self.assertRegex(harness.run([harness.GTRACE, "stats", trace.path]).stdout,
                         r"~90\.5\d+ms +1000 ~90\.5\d+us +90\.5\d+us +90\.5\d+us +spin_right")

    def test_shadows_that_cost_much_are_rare(self):
        trace = self.counted("rebuilt")
        # The account allows 10 ms at first, and then 1% of the 800 ms that the program takes.
        self.assertIn(len(sampled(trace)), range(4, 8))
        self.assert_totals(trace)

    def test_only_so_many_nodes_stay_instantiated(self):
        trace = self.trace(PROGRAM, "many_nodes")
        self.assertEqual(timings(trace), [SAMPLED] * 14)
        self.assertEqual(int(self.result.stdout), 7 + 5)
        self.assert_totals(trace)


class Plans(GraphCase):
    """These tests check no times, so they use the real clock, where threads run in parallel."""

    def test_threads_share_an_executable(self):
        for env in (None, NODES):
            self.counted("threads", env)

    def test_a_graph_of_tens_of_thousands_of_nodes(self):
        self.assertEqual(timings(self.counted("huge", NODES)), [TIMED] * 2)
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
