"""What the exports say of a collective on its kernel."""

import json

import harness
import pages
import perfetto
from crafted_collectives import NOT_SAMPLED, Call, job
from harness import GTRACE

NAMES = ("Collective name", "collective bytes", "dtype", "In msg nelems", "Out msg nelems", "Seq",
         "Dst Rank", "collectives")


def write(directory):
    rank = job(4)[2]
    rank.compute(500, 600)
    rank.run(1000, 1100)
    rank.run(2000, 2100, Call("AllGather", 10, data_type=9))
    rank.run(3000, 3100, Call("Send", 7, peer=3))
    rank.run(4000, 4100, Call("Send", 7, peer=3), Call("Recv", 5, peer=1))
    rank.replay(5000, 5200, Call(elements=1), Call("ReduceScatter", 2), sampled=True)
    rank.run(6000, 6100, timing=NOT_SAMPLED)
    rank.compute(7000, 7100)
    return rank.save(directory)


class Viewers(harness.TestCase):
    def test_json_has_pytorchs_arguments(self):
        path = write(self.directory)
        text = harness.run([GTRACE, "export", "-t", "json", "-o", "-", path]).stdout
        work = sorted((event for event in json.loads(text)["traceEvents"]
                       if event.get("cat") in ("kernel", "gpu_no_span")), key=lambda e: e["ts"])
        self.assertEqual([tuple(event["args"].get(name) for name in NAMES) for event in work], [
            (None,) * 8,
            ("allreduce", 4000, "Float", 1000, 1000, 0, None, None),
            ("all_gather", 20, "BFloat16", 10, 40, 1, None, None),
            ("send", 28, "Float", 7, 0, 0, 3, None),
            ("coalesced", 48, "Float", 7, 5, 1, None, 2),
            ("allreduce", 4, "Float", 1, 1, 2, None, None),
            ("reduce_scatter", 8, "Float", 8, 2, 3, None, None),
            ("allreduce", 4000, "Float", 1000, 1000, 4, None, None),
            (None,) * 8])
        self.assertEqual([work[1]["args"][name]
                          for name in ("Process Group Name", "Group size", "Rank")],
                         ["0000000a", 4, 2])

    def test_ranks_that_were_added_twice_have_the_name_without_regard_to_order(self):
        last, middle, root = ranks = job(3)
        last.join(0xb, 2, 3, identity=0x20, seed=0x20, scale=1)
        middle.join(0xb, 1, 3, identity=0x10 * 3 + 1, seed=0x10, scale=3, alias=0x20)
        root.join(0xc, 0, 2, alias=0x10)
        root.join(0xb, 0, 3, identity=0xc * 3 + 1)
        for rank in ranks:
            rank.run(1000, 1100, Call(comm=0xb))
            rank.save(self.directory)
        text = harness.run([GTRACE, "export", "-t", "json", "-o", "-", self.directory]).stdout
        self.assertEqual([event["args"]["Process Group Name"]
                          for event in json.loads(text)["traceEvents"]
                          if event.get("cat") == "kernel"], ["00000025"] * 3)

    def test_perfetto_has_them_too(self):
        path = self.directory / "out.pftrace"
        harness.run([GTRACE, "export", "-o", path, write(self.directory)])
        found, = perfetto.query(path, "select int_value from args join slice using (arg_set_id) "
                                      "where key = 'debug.Seq' order by ts")
        self.assertEqual([sequence for sequence, in found], [0, 1, 0, 1, 2, 3, 4])


class Page(pages.PageCase):
    def test_a_kernel_shows_its_collective(self):
        path = write(self.directory)
        for call, expected in (3, ("AllGather, bfloat16, 20 B", "1")), (1, (None, None)):
            self.show(path, fragment=f"op={call}")
            facts = self.facts()
            self.assertEqual((facts.get("Collective"), facts.get("Sequence")), expected)
            self.assertIn("Duration", facts)

    def test_the_notes_have_the_post_mortem_of_the_collectives(self):
        ranks = job(2)
        ranks[0].run(1000, None)
        self.show(*(rank.save(self.directory, 60) for rank in ranks))
        self.click("#warning")
        self.assertRegex(self.each(".notes pre")[0],
                         r"^The job hung in AllReduce 0 .*\n.*\n +1  rank 1: never reached it")
