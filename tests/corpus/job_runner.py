"""Runs a job of the corpus, for a script that is called as: SCRIPT JOB STEPS FORM...

A job is a function that takes a form and returns its step. For each form, the runner warms the step
up, times STEPS of them, and prints the form and the mean time of a step in milliseconds.
"""

import sys
import time
from typing import Callable, Mapping

Step = Callable[[], object]
WARM_UP_STEPS = 5


def run(jobs: Mapping[str, Callable[[str], Step]], wait: Callable[[object], object]) -> None:
    """`wait` takes the result of a step, and returns when the GPU has finished that step."""
    job, steps, *forms = sys.argv[1:]
    # Loading modules is slow, so jobs do that together. They then take turns on the GPU.
    print("ready", flush=True)
    sys.stdin.readline()
    for form in forms:
        step = jobs[job](form)
        for _ in range(WARM_UP_STEPS):
            result = step()
        wait(result)
        start = time.perf_counter()
        for _ in range(int(steps)):
            result = step()
        wait(result)
        print(form, (time.perf_counter() - start) * 1000 / int(steps), flush=True)
