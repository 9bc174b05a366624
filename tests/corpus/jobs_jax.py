"""The JAX jobs of the corpus. A comment marks each faulty line with its job and form."""

from typing import Any

import jax
import numpy

import job_runner
from job_runner import Step

WIDTH = 2048


def new_weights(width: int) -> list[jax.Array]:
    return [jax.numpy.full((width, width), 1 / width) for _ in range(4)]


def train(weights: list[jax.Array], batch: Any) -> tuple[list[jax.Array], jax.Array]:
    def loss_of(matrices: list[jax.Array]) -> jax.Array:
        hidden = batch
        for matrix in matrices:
            hidden = jax.numpy.tanh(hidden @ matrix)  # jax_eager-faulty
        return (hidden ** 2).mean()

    loss, grads = jax.value_and_grad(loss_of)(weights)  # jax_eager-faulty
    return [matrix - 1e-3 * grad for matrix, grad in zip(weights, grads)], loss


def jax_waits(form: str) -> Step:
    weights, batch, update = new_weights(WIDTH), jax.numpy.ones((4096, WIDTH)), jax.jit(train)

    def step() -> object:
        weights[:], loss = update(weights, batch)
        return loss if form == "fixed" else float(loss)  # jax_waits-faulty

    return step


def jax_host_batches(form: str) -> Step:
    weights, update = new_weights(WIDTH), jax.jit(train)
    data = (jax.numpy if form == "fixed" else numpy).ones((4096, WIDTH), "float32")

    def step() -> object:
        weights[:], loss = update(weights, data * 0.5)  # jax_host_batches-faulty
        return loss

    return step


def jax_eager(form: str) -> Step:
    weights, batch = new_weights(1024), jax.numpy.ones((8192, 1024))
    update = jax.jit(train) if form == "fixed" else train

    def step() -> object:
        weights[:], loss = update(weights, batch)
        return weights

    return step


if __name__ == "__main__":
    job_runner.run(globals(), jax.block_until_ready)
