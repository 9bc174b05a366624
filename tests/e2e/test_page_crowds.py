"""The timeline's rows for programs with many threads or streams, in a real browser."""

import harness
import pages
from crafting import Craft, us

CORPUS = harness.ROOT / "tests/traces/corpus"


class Crowds(pages.PageCase):
    def names(self):
        return [name for name in self.each(".row.events .name") if name]

    def test_a_thread_that_another_recorded_has_one_row(self):
        self.show(CORPUS / "jax_eager-faulty.gtrace")
        self.click(".row.threads")
        self.assertEqual([name for name in self.names() if name.endswith(" 953")], ["python 953"])

    def test_only_definitions_without_a_name_join_another(self):
        craft = Craft()
        for at, name in enumerate(["", "first", "", "second"]):
            craft.call(us(10 * at), "cuInit", thread=craft.define("thread", tid=7, name=name))
        self.show(craft.write(self.directory / "a.gtrace", us(100)), fragment="find=cuInit")
        self.assertEqual(self.names(), ["first 7", "second 7"])
        self.assertEqual(self.text("#found"), "4 found")

    def test_threads_that_are_busy_only_before_the_loop_share_a_row(self):
        craft = Craft()
        for index in range(8):
            thread = craft.define("thread", tid=200 + index, name="compiler")
            for call in range(100):
                craft.call(us(1000 * index + 10 * call), "cuModuleLoad", thread=thread)
        kernels = [craft.define("kernel", name=name) for name in ("first", "second")]
        for index in range(60):
            at_us = 10_000 + 500 * index
            craft.launch(us(at_us), kernels[index % 2], us(at_us + 400))
        craft.anchor(us(50_000))
        self.show(craft.write(self.directory / "a.gtrace", us(50_000)))
        self.assertEqual(self.names(), ["Steps", "app 100", "Stream 7"])
        self.assertEqual(self.text(".row.threads"), "8 other threads")

    def test_a_pool_of_streams_shares_a_row_until_its_work_is_selected(self):
        craft = Craft()
        craft.launch(0, craft.define("kernel", name="long"), us(5000))
        brief = craft.define("kernel", name="brief")
        for index in range(8):
            craft.launch(us(100 * index + 100), brief, us(100 * index + 120),
                         stream=craft.define("stream", context=craft.context, number=10 + index,
                                             kind=3))
        craft.anchor(us(6000))
        self.show(craft.write(self.directory / "a.gtrace", us(6000)))
        self.assertEqual(self.text(".row.streams"), "8 other streams")
        self.assertNotIn("Stream 10", self.names())
        self.follow("op=2")
        self.assertIn("Stream 10", self.names())
