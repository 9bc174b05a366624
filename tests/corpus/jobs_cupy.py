"""The CuPy jobs of the corpus. A comment marks each faulty line with its job and form."""

import cupy

import job_runner
from job_runner import Step


def relax(grid: cupy.ndarray) -> cupy.ndarray:
    """One Jacobi iteration. Returns the change at each inner point."""
    change = (grid[2:, 1:-1] + grid[:-2, 1:-1] + grid[1:-1, 2:] + grid[1:-1, :-2]) / 4
    change -= grid[1:-1, 1:-1]
    grid[1:-1, 1:-1] += change
    return change


def cupy_residual(form: str) -> Step:
    grid = cupy.ones((4096, 4096), "float32")

    def step() -> object:
        residual = abs(relax(grid)).max()
        return residual if form == "fixed" else float(residual)  # cupy_residual-faulty

    return step


def cupy_boundary(form: str) -> Step:
    grid = cupy.ones((4096, 4096), "float32")

    def step() -> None:
        relax(grid)
        if form == "fixed":
            grid[0] = 2
            return
        on_host = grid.get()  # cupy_boundary-faulty
        on_host[0] = 2
        grid.set(on_host)  # cupy_boundary-faulty

    return step


def cupy_rows(form: str) -> Step:
    table = cupy.ones((64, 1 << 19), "float32")

    def step() -> None:
        means = table.mean(0)
        for rows in [table] if form == "fixed" else table:
            rows -= means  # cupy_rows-faulty
            cupy.tanh(rows, out=rows)  # cupy_rows-faulty

    return step


if __name__ == "__main__":
    job_runner.run(globals(), lambda _: cupy.cuda.Device().synchronize())
