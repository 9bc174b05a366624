"""Usage: torch_server.py

A PyTorch server that answers made-up requests until its input ends. It obeys the lines `work MS`,
`pause MS` and `incident MS` as tests/e2e/programs/service.c does. During an incident, each request
is also reranked, which takes the GPU about 200 ms.
"""

import select
import sys
import time
from typing import Callable

import torch

WIDTH, BATCH, CANDIDATES = 4096, 1024, 16384
RERANK_MS = 200


def milliseconds(work: Callable[[], object]) -> float:
    """The GPU's time for one run of `work`, once it is warm."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    for _ in range(3):
        start.record()
        work()
        end.record()
        end.synchronize()
    return float(start.elapsed_time(end))


class Server:
    def __init__(self) -> None:
        self.request = torch.randn(BATCH, WIDTH, pin_memory=True)
        self.layer = torch.nn.Linear(WIDTH, WIDTH, device="cuda")
        self.candidates = torch.randn(CANDIDATES, WIDTH, device="cuda")
        hidden = self.request.cuda()
        self.layer_ms = milliseconds(lambda: self.layer(hidden).tanh())
        self.score_ms = milliseconds(lambda: self.candidates @ self.layer.weight)
        self.layers = self.steps = self.pause_ms = 0

    def rerank(self) -> None:
        for _ in range(max(1, round(RERANK_MS / self.score_ms))):
            torch.mm(self.candidates, self.layer.weight)  # the incident

    def step(self, has_incident: bool = False) -> None:
        with torch.cuda.nvtx.range("step"):
            hidden = self.request.cuda(non_blocking=True)
            for _ in range(self.layers):
                hidden = self.layer(hidden).tanh()
            if has_incident:
                self.rerank()
            hidden.sum().item()
        time.sleep(self.pause_ms / 1000)
        self.steps += 1

    def obey(self, word: str, ms: int) -> None:
        if word == "work":
            self.layers = ms and max(1, round(ms / self.layer_ms))
        elif word == "pause":
            self.pause_ms = ms
        else:
            assert word == "incident", word
            for _ in range(ms // RERANK_MS):
                self.step(has_incident=True)
        print("done", self.steps, flush=True)


def main() -> None:
    torch.set_grad_enabled(False)
    server = Server()
    # Unbuffered, so that select sees every line that has not been read.
    with open(sys.stdin.fileno(), "rb", buffering=0) as lines:
        while True:
            if server.layers and not select.select([lines], [], [], 0)[0]:
                server.step()
            elif words := lines.readline().decode().split():
                server.obey(words[0], int(words[1]))
            else:
                return


if __name__ == "__main__":
    main()
