"""The library's memory over a run so long that a leak of one byte a launch would show."""

import test_resources


class LongRun(test_resources.MemoryCase):
    def test_memory_is_small_and_the_same_at_1_and_10_million_launches(self):
        self.check_small_and_steady(10_000_000)
