"""The hooks in PyTorch, on the fake in tests/fakes/torch. tests/pytorch has the real one."""

import sys

import harness
import origins
import tracing

FAKE = harness.BUILD / "tests/torch"
OPERATORS = [(1, "aten::mm"), (2, "aten::add_"), (3, "aten::sum")] * 2 + [(4, "aten::add_"),
                                                                          (5, None)]
NODES = [(6, "aten::mm", "MmBackward0"), (9, None, "AccumulateGrad")]


class Programs(tracing.TracedCase):
    def test_a_cxx_program_gets_operators_and_nodes_however_it_is_bound(self):
        for variables in {}, {"LD_BIND_NOW": 1}:
            with self.subTest(variables):
                trace = self.trace_unnoticed(FAKE / "linked", env=variables)
                launches = origins.launches(trace)
                self.assertEqual([(launch.grid, launch.operator, launch.node)
                                  for launch in launches],
                                 [(*pair, None) for pair in OPERATORS] + NODES)
                pid = trace.process["pid"]
                self.assertEqual([(launch.tid == pid, launch.backward_tid) for launch in launches],
                                 [(True, None)] * len(OPERATORS) + [(False, pid)] * len(NODES))

    def test_nothing_is_named_if_pytorch_is_linked_statically_or_the_feature_is_off(self):
        for program, variables in ("static", {}), ("linked", {"GTRACE_PYTHON_BACKTRACE": "none"}):
            with self.subTest(program):
                trace = self.trace_unnoticed(FAKE / program, env=variables)
                self.assertEqual(len(origins.launches(trace)), len(OPERATORS) + len(NODES))
                self.assertEqual(trace.of_type("origin"), [])


class Plugins(tracing.TracedCase):
    def launches(self, *lines):
        """Runs the lines after a first one, which loads the model as `a`."""
        first = f"import ctypes, os; a = ctypes.CDLL('{FAKE}/model_a.so')"
        return origins.launches(self.trace(sys.executable, "-c", "\n".join([first, *lines])))

    def test_a_node_has_its_forward_line_only_in_a_known_layout(self):
        for words, is_shared, is_known in (1, 0, True), (2, 1, True), (0, 0, False), \
                (2, 0, False), (3, 0, False), (1, 1, False), (3, 1, False), (4, 1, False):
            with self.subTest(words=words, is_shared=is_shared):
                launches = self.launches(f"a.start({words}, {is_shared})", "a.make_node(1)",
                                         "a.make_node(2)", "a.make_node(3)", "a.run_backward()")
                self.assertEqual([[line for _, line in launch.forward] for launch in launches],
                                 [[3], [4], [5], []] if is_known else [[]] * 4)
                self.assertEqual({launch.backward[0][1] for launch in launches}, {6})

    def test_a_node_that_too_many_others_followed_has_no_forward_line(self):
        launches = self.launches("a.start(1, 0)", "a.make_node(1)", "a.drop_nodes(2**17 - 2)",
                                 "a.make_node(2)", "a.run_backward()")
        self.assertEqual([len(launch.forward) for launch in launches], [0, 1, 0])

    def test_a_thread_for_each_pass_does_not_use_up_the_origins(self):
        trace = self.trace(sys.executable, "-c", f"""if True:
            import ctypes, threading
            a = ctypes.CDLL('{FAKE}/model_a.so'); a.start(1, 0)
            def step(annotates):
                annotates and a.push_range(); a.make_node(6); a.run_backward()
            for i in range(600):
                thread = threading.Thread(target=step, args=[i == 599])
                thread.start(); thread.join()""", env={"GTRACE_MAX_SIZE": "256K"})
        launches = origins.launches(trace)
        self.assertEqual([launch.node for launch in launches],
                         ["MmBackward0", "AccumulateGrad"] * 600)
        self.assertEqual([bool(launch.backward_tid) for launch in launches[::2]],
                         [True] * 8 + [False] * 591 + [True])

    def test_only_the_first_of_two_copies_is_followed(self):
        launches = self.launches(f"b = ctypes.CDLL('{FAKE}/model_b.so')", "for m in b, a:",
                                 "    m.start(1, 0); m.make_node(6); m.run_backward()")
        self.assertEqual([(launch.grid, launch.operator, launch.node) for launch in launches],
                         [(6, None, None), (9, None, None)] + NODES)

    def test_a_child_is_followed_if_its_parent_used_pytorch_without_the_gpu(self):
        launches = self.launches("a.drop_nodes(5)", "if os.fork(): os._exit(os.wait()[1] != 0)",
                                 "a.start(1, 0)", "a.make_node(6)", "a.run_backward()")
        self.assertEqual([(launch.node, launch.forward[:1]) for launch in launches],
                         [("MmBackward0", (("<string>", 5),)), ("AccumulateGrad", ())])

    def test_stacks_that_never_repeat_are_not_all_unwound(self):
        names = [launch.operator
                 for launch in self.launches("a.start(1, 0)", "a.run_at_many_depths(20000)")]
        self.assertEqual(set(names[:16384]), {"aten::mm"})
        self.assertEqual(set(names[16384:]), {"aten::mm", None})
        self.assertLess(names.count("aten::mm"), 17000)

    def test_no_slot_is_changed_if_the_feature_is_off(self):
        script = f"import ctypes; ctypes.CDLL('{FAKE}/model_a.so').print_callee()"
        self.assertEqual([self.run_traced(sys.executable, "-c", script, env=variables).stdout
                          for variables in ({}, {"GTRACE_PYTHON_BACKTRACE": "none"})],
                         ["libgtrace.so\n", "libtorch_a.so\n"])

    def test_a_program_without_pytorch_finds_none_of_its_functions(self):
        script = ("import ctypes; print(hasattr(ctypes.CDLL(None), "
                  "'_ZN2at15sequence_number17get_and_incrementEv'))")
        self.assertEqual(self.run_traced(sys.executable, "-c", script).stdout, "False\n")
