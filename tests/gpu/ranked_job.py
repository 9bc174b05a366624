"""Two ranks under torchrun. Rank 1 is late at every step, gives one collective another type, and
misses the last one. test_torchrun.py finds the lines by their comments."""

import os
import time

import torch
import torch.distributed as dist

STEPS = 10
LATE_S = 0.05
HANG_S = 120


def each_kind(rank: int) -> None:
    share = torch.ones(500, dtype=torch.bfloat16, device="cuda")
    gathered = torch.empty(1000, dtype=torch.bfloat16, device="cuda")
    summed = torch.ones(512, device="cuda")
    scattered = torch.empty(256, device="cuda")
    numbers = torch.ones(33, dtype=torch.int64, device="cuda")
    for _ in range(3):
        dist.all_gather_into_tensor(gathered, share)  # gathers
        dist.reduce_scatter_tensor(scattered, summed)  # scatters
        dist.broadcast(numbers, 1)  # broadcasts
        torch.cuda.synchronize()
    dist.all_reduce(summed, group=dist.new_group([0, 1]))  # in a split
    torch.cuda.synchronize()
    for _ in range(4):
        if rank == 0:
            dist.send(summed, 1)  # sends
        else:
            dist.recv(summed, 0)  # receives
        torch.cuda.synchronize()


def mismatch(rank: int) -> None:
    """NCCL moves the same bytes for both types, so this ends, with a wrong result."""
    if rank == 0:
        dist.all_reduce(torch.zeros(64, device="cuda"))  # as floats
    else:
        dist.all_reduce(torch.zeros(64, dtype=torch.int32, device="cuda"))  # as integers
    torch.cuda.synchronize()


def main() -> None:
    rank = int(os.environ["RANK"])
    # NCCL lets two ranks share a GPU only if it takes them for different hosts.
    os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    dist.init_process_group("nccl", device_id=torch.device("cuda", 0))
    values = torch.ones(1024, device="cuda")
    dist.all_reduce(values)
    torch.cuda.synchronize()
    with torch.cuda.nvtx.range("steps"):
        for _ in range(STEPS):
            time.sleep(rank * LATE_S)
            dist.all_reduce(values)  # steps
            torch.cuda.synchronize()
    each_kind(rank)
    dist.barrier()  # barrier
    mismatch(rank)
    print(f"rank {rank} has {values[0].item():.0f}", flush=True)  # last call
    if rank == 0:
        dist.all_reduce(values)  # hangs
        torch.cuda.synchronize()
    time.sleep(HANG_S)


if __name__ == "__main__":
    main()
