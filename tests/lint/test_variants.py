"""Every variant of a hooked driver function has a row.

If a variant had no row, cuGetProcAddress would return an earlier variant's hook, which has the
wrong signature.
"""

import collections
import os
import re

import harness
from harness import ROOT

ROW = re.compile(r'\.name = ((?:"\w+" ?)+),[^;]*?\.since = \(?(\d+)')
# A per-thread variant has a suffix, and the signature of the plain one.
TYPE = re.compile(r"\*PFN_(cu\w+?)_v(\d{4,})\)")


def without_a_row(source, newest):
    rows = collections.defaultdict(set)
    for name, version in ROW.findall(source):
        rows[re.sub('[" ]', "", name)].add(int(version))
    return sorted({f"{name} {version}" for name, version in TYPE.findall(source)
                   if name in rows and min(rows[name]) < int(version) <= newest
                   and int(version) not in rows[name]})


class Variants(harness.TestCase):
    def test_no_variant_lacks_a_row(self):
        include = harness.run(["packaging/setup/cuda-include.sh"], cwd=ROOT).stdout.strip()
        source = harness.run([*os.environ.get("CC", "cc").split(), "-E", "-P", "-I.",
                              "-D_GNU_SOURCE", "-I", include,
                              *ROOT.glob("preload/cuda/**/*.c")], cwd=ROOT).stdout
        newest = int(re.search(r"define GT_CU_KNOWN_VERSION (\d+)",
                               (ROOT / "preload/cuda/driver_abi.h").read_text())[1])
        self.assertEqual(without_a_row(source, newest), [])
        self.assertIn("cuMemAlloc 3020",
                      without_a_row(source.replace(".since = (3020)", ".since = (3010)"), newest))
