"""Times the html export and its page in Chromium, and says which targets hold.

Exits with status 1 if a target is missed.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import browser
from offline import Job
from verdicts import Table

WINDOW = (1440, 900)
MOST_OPEN_S = 3
MOST_DRAW_MS = 16.7
MOST_MIB = 256
DRAG_STEPS = 120

# Runs before the page's own script. The page counts as open once its first drawn frame has ended.
STOPWATCH = """
new MutationObserver(() => document.body.dataset.state === "ready" &&
    setTimeout(() => window.openedMs = performance.now()))
    .observe(document, {subtree: true, attributeFilter: ["data-state"]});
const request = requestAnimationFrame;
window.drawn = [];
window.requestAnimationFrame = (draw) => request(() => {
    const began = performance.now();
    draw();
    // Reading a pixel makes the canvas carry out the drawing commands that it has queued.
    document.getElementById("plot")?.getContext("2d").getImageData(0, 0, 1, 1);
    drawn.push([began, performance.now() - began]);
});
"""


class Case(NamedTuple):
    label: str
    program: str
    arguments: list[str]
    has_targets: bool


CASES = [
    Case("a million events", "bench/make_trace", ["500000"], True),
    Case("a million, half of them ranges with numbered names", "page/page_trace",
         ["0", "91000", "numbered"], True),
    Case("a million, with Python stacks", "page/page_trace", ["0", "91000", "python"], True),
    Case("ten million events", "bench/make_trace", ["5000000"], False),
]


def time_opening(program: str, page: Path) -> tuple[browser.Browser, float]:
    tab = browser.Browser(program)
    tab.resize(*WINDOW)
    tab.send("Page.addScriptToEvaluateOnNewDocument", source=STOPWATCH)
    if tab.open(page) != "ready":
        tab.close()
        raise SystemExit(f"{page} did not open")
    return tab, tab.wait_for("window.openedMs") / 1000


def time_panning(tab: browser.Browser) -> tuple[list[float], list[float]]:
    """How long each frame took to draw, and the gaps between frames, at four depths of zoom."""
    costs, gaps = [], []
    for turn in (-100, -1500, -1500, -1000):
        tab.wheel((800, 150), turn)
        tab.mouse("mousePressed", (1000, 150), button="left", clickCount=1)
        tab.evaluate("drawn.length = 0")
        for step in range(1, DRAG_STEPS + 1):
            tab.mouse("mouseMoved", (1000 - 5 * step, 150), button="left", buttons=1)
        frames = tab.evaluate("drawn")
        tab.mouse("mouseReleased", (1000 - 5 * DRAG_STEPS, 150), button="left")
        costs += [cost for _, cost in frames]
        gaps += [later[0] - earlier[0] for earlier, later in zip(frames, frames[1:])]
    return costs, gaps


def time_tab(tab: browser.Browser, name: str) -> float:
    tab.evaluate("drawn.length = 0; [...document.querySelectorAll('[role=tab]')]"
                 f".find(e => e.textContent === '{name}').click()")
    tab.settle()
    return float(sum(cost for _, cost in tab.evaluate("drawn")))


def time_choosing_a_step(tab: browser.Browser) -> float:
    """The time from following a link to a step until its table and its work have been drawn."""
    found_ms = tab.evaluate("{ drawn.length = 0; const began = performance.now();"
                            "location.hash = 'step=1000&tab=Kernels'; performance.now() - began }")
    tab.settle()
    if "step 1000" not in tab.evaluate("document.getElementById('scope').textContent"):
        raise SystemExit("the page has no step 1000")
    return float(found_ms + sum(cost for _, cost in tab.evaluate("drawn")))


def measure(case: Case, build: Path, directory: Path, program: str, runs: int,
            table: Table) -> None:
    trace, page = directory / "bench.gtrace", directory / "bench.html"
    subprocess.run([build / "tests" / case.program, trace, *case.arguments], check=True,
                   stdout=subprocess.DEVNULL)
    export = Job("export", [str(build / "gtrace"), "export", "-t", "html", "-o", str(page),
                            str(trace)])
    openings = []
    for run in range(runs):
        page.unlink(missing_ok=True)
        export.run()
        tab, seconds = time_opening(program, page)
        try:
            openings.append(seconds)
            if run == runs - 1:
                facts = tab.evaluate("document.getElementById('facts').textContent")
                costs, gaps = time_panning(tab)
                tabs_ms = [time_tab(tab, name) for name in ("Lines", "Flame graph")]
                step_ms = time_choosing_a_step(tab)
                tab.send("HeapProfiler.collectGarbage")
                heap = tab.send("Runtime.getHeapUsage")
        finally:
            tab.close()
    slow_ms = statistics.quantiles(costs, n=20)[-1]
    held_mb = (heap["usedSize"] + heap.get("backingStorageSize", 0)) / 1e6
    print(f"{case.label} ({facts.split(' · ')[1]})\n"
          f"  export {export.median():.2f} s in {export.peak_mib:.0f} MiB, "
          f"file {page.stat().st_size / 1e6:.1f} MB\n"
          f"  opens in {statistics.median(openings):.2f} s ({min(openings):.2f} to "
          f"{max(openings):.2f}), and holds {held_mb:.0f} MB\n"
          f"  a frame takes {statistics.median(costs):.1f} ms to draw (95%: {slow_ms:.1f} ms), "
          f"at {1000 / statistics.mean(gaps):.0f} frames a second\n"
          f"  the lines take {tabs_ms[0]:.0f} ms to show, then the flame graph {tabs_ms[1]:.0f} ms"
          f"\n  a step takes {step_ms:.0f} ms to select",
          flush=True)
    table.at_most("the export's memory", export.peak_mib, MOST_MIB, "{:.0f} MiB")
    table.at_most("drawing 95% of frames", slow_ms, MOST_DRAW_MS, "{:.1f} ms")
    if case.has_targets:
        table.at_most("opening", statistics.median(openings), MOST_OPEN_S, "{:.2f} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--runs", type=int, default=5, help="each in a new browser (default 5)")
    arguments = parser.parse_args()
    program = browser.find()
    if not program:
        raise SystemExit("there is no chromium on PATH")
    table = Table()
    with tempfile.TemporaryDirectory(prefix="gtrace-bench-") as directory:
        for case in CASES:
            measure(case, arguments.build.resolve(), Path(directory), program, arguments.runs,
                    table)
    return table.finish()


if __name__ == "__main__":
    sys.exit(main())
