"""The PyTorch jobs of the corpus. A comment marks each faulty line with its job and form."""

import itertools
import os
import random
import tempfile
from typing import Any, Callable, Iterator

import numpy
import torch
import torch._dynamo  # An optimizer would import it later, while the other jobs wait.
import torchvision
from torch import nn

import job_runner
from job_runner import Step

WIDTH, WORDS = 1024, 4096
BF16: dict[str, Any] = {"device": "cuda", "dtype": torch.bfloat16}


def transformer(layers: int) -> nn.Module:
    blocks = (nn.TransformerEncoderLayer(WIDTH, 16, 4 * WIDTH, 0.0, batch_first=True, **BF16)
              for _ in range(layers))
    return nn.Sequential(nn.Embedding(WORDS, WIDTH, **BF16), *blocks,
                         nn.Linear(WIDTH, WORDS, **BF16))


def random_tokens(sequences: int, length: int = 1024) -> torch.Tensor:
    return torch.randint(WORDS, (sequences, length), device="cuda")


def language_loss(model: nn.Module, tokens: torch.Tensor) -> torch.Tensor:
    logits = model(tokens)
    return nn.functional.cross_entropy(logits.flatten(0, 1), tokens.flatten())


def trainer(model: nn.Module) -> Callable[[torch.Tensor], None]:
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

    def train(tokens: torch.Tensor) -> None:
        optimizer.zero_grad()
        language_loss(model, tokens).backward()
        optimizer.step()

    return train


def grad_norms(form: str) -> Step:
    model, tokens = transformer(6), random_tokens(24)
    train = trainer(model)

    def step() -> object:
        train(tokens)
        grads = [each.grad for each in model.parameters()]
        if form == "fixed":
            return torch.stack([grad.norm() for grad in grads]).square().sum()
        return sum(grad.norm().item() ** 2 for grad in grads)  # grad_norms-faulty

    return step


def images(form: str) -> Step:
    model = torchvision.models.resnet18().cuda().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)
    batches = [torch.full((256, 224, 224, 3), 0.5, pin_memory=form != "pageable") for _ in range(2)]
    labels, source = torch.randint(1000, (256,), device="cuda"), itertools.cycle(batches)
    buffers = itertools.cycle([(torch.empty_like(each, device="cuda"), torch.cuda.Event())
                               for each in batches])
    copier = torch.cuda.Stream()

    def fetch() -> tuple[torch.Tensor, torch.cuda.Event]:
        buffer, is_free = next(buffers)
        if form == "pageable":
            return buffer.copy_(next(source)), is_free  # images-pageable
        if form == "pinned":
            return buffer.copy_(next(source), non_blocking=True), is_free  # images-pinned
        with torch.cuda.stream(copier):
            is_free.wait()
            buffer.copy_(next(source), non_blocking=True)
        torch.cuda.current_stream().wait_stream(copier)
        return buffer, is_free

    def step() -> None:
        batch, is_free = fetch()
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            loss = nn.functional.cross_entropy(model(batch.permute(0, 3, 1, 2)), labels)
        loss.backward()
        optimizer.step()
        is_free.record()

    return step


class SlowTexts(torch.utils.data.IterableDataset):
    def __iter__(self) -> Iterator[torch.Tensor]:
        generator = numpy.random.default_rng(0)
        while True:
            order = generator.random(300_000).argsort(kind="stable")
            yield torch.from_numpy(order[:24 * 1024] % WORDS).view(24, 1024)


def loader(form: str) -> Step:
    train = trainer(transformer(3))
    batches = iter(torch.utils.data.DataLoader(SlowTexts(), None, pin_memory=True,
                                               num_workers=8 if form == "fixed" else 0))

    def step() -> None:
        tokens = next(batches).cuda(non_blocking=True)  # loader-faulty
        train(tokens)

    return step


def emptied_cache(form: str) -> Step:
    train, tokens = trainer(transformer(3)), random_tokens(24)

    def step() -> None:
        train(tokens)
        if form != "fixed":
            torch.cuda.empty_cache()  # emptied_cache-faulty

    return step


def decoding(form: str) -> Step:
    model, tokens = transformer(4), random_tokens(1, 8)

    @torch.no_grad()
    def step() -> None:
        tokens.copy_(model(tokens).argmax(-1))  # decoding-faulty

    if form != "fixed":
        return step
    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return lambda: (graph.replay(), step)  # `step` keeps the model alive


def masks(form: str) -> Step:
    layers = [nn.Linear(4096, 4096, **BF16) for _ in range(8)]
    inputs, is_kept = torch.randn(8192, 4096, **BF16), torch.rand(8192, device="cuda") > 0.5

    @torch.no_grad()
    def step() -> torch.Tensor:
        hidden, scores = inputs, []
        for layer in layers:
            hidden = layer(hidden).relu_()
            if form == "fixed":
                scores.append((hidden[:, 0] * is_kept).sum())
            else:
                scores.append(hidden[:, 0][is_kept].sum())  # masks-faulty
        return torch.stack(scores).mean()

    return step


def checkpoints(form: str) -> Step:
    model, tokens, count = transformer(3), random_tokens(24), itertools.count(1)
    train = trainer(model)

    def step() -> None:
        train(tokens)
        if next(count) % 10 == 0 and form != "fixed":
            with tempfile.TemporaryFile() as file:
                torch.save(model.state_dict(), file)  # checkpoints-faulty

    return step


def accumulation(form: str) -> Step:
    """Four micro-batches to a step, and an evaluation after every tenth step."""
    model, tokens, count = transformer(2), random_tokens(24), itertools.count(1)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

    def step() -> None:
        for _ in range(4):
            language_loss(model, tokens).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        if next(count) % 10 == 0:
            with torch.no_grad():
                for _ in range(6):
                    model(tokens).argmax(-1)

    return step


def lengths(form: str) -> Step:
    """Batches of varied length, for which the libraries choose different kernels."""
    train, generator = trainer(transformer(3)), random.Random(0)
    batches = [random_tokens(32, length) for length in (640, 776, 1024, 1416)]
    order = itertools.chain(batches, (generator.choice(batches) for _ in itertools.count()))
    return lambda: train(next(order))


def compiled(form: str) -> Step:
    model = nn.Sequential(nn.Embedding(WORDS, WIDTH, **BF16), nn.Linear(WIDTH, 8192, **BF16),
                          nn.GELU(), nn.LayerNorm(8192, **BF16), nn.Linear(8192, WORDS, **BF16))
    train, tokens = trainer(torch.compile(model)), random_tokens(24)
    return lambda: train(tokens)


def straggler(form: str) -> Step:
    """Two ranks that gloo joins. Rank 1 prepares its data slowly."""
    rank = int(os.environ["RANK"])
    if not torch.distributed.is_initialized():
        torch.distributed.init_process_group("gloo", "file://" + os.environ["MEETING_FILE"],
                                             rank=rank, world_size=2)
    model = nn.parallel.DistributedDataParallel(
        nn.Sequential(*(nn.Linear(512, 512, device="cuda") for _ in range(4))))
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)
    inputs, texts = torch.randn(131072, 512, device="cuda"), iter(SlowTexts())

    def step() -> None:
        with torch.cuda.nvtx.range("data"):
            if rank == 1 and form != "fixed":
                next(texts), next(texts)  # straggler-faulty
        with torch.cuda.nvtx.range("train"):
            optimizer.zero_grad()
            model(inputs).square().mean().backward()
            optimizer.step()

    return step


if __name__ == "__main__":
    torch.manual_seed(0)
    job_runner.run(globals(), lambda _: torch.cuda.synchronize())
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
