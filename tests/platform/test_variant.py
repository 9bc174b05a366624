"""A build from other headers, or by another compiler, hooks what the usual one does."""

import harness

# The simulator is the usual build's own, or a link to it.
USUAL_LIBRARY = (harness.BUILD / "sim").resolve().parent / "libgtrace.so"


def exports(library):
    listing = harness.run(["nm", "-D", "--defined-only", library]).stdout
    return {line.split()[-1] for line in listing.splitlines()}


class Variant(harness.TestCase):
    def test_has_every_hook(self):
        names = exports(harness.LIBRARY)
        self.assertLessEqual({"cuCtxSynchronize_v2", "cuMemcpyBatchAsync_v2_ptsz"}, names)
        self.assertEqual(names, exports(USUAL_LIBRARY))
