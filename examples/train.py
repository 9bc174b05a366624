"""A few steps of ResNet-50 with NVTX ranges. Each batch is copied while the one before trains."""

import torch
import torchvision
from torch.cuda import nvtx

STEPS = 6
Batch = tuple[torch.Tensor, torch.Tensor]


def fetch(images: torch.Tensor, stream: torch.cuda.Stream) -> Batch:
    """The images are pinned. The labels are left pageable, a common oversight."""
    with nvtx.range("fetch"), torch.cuda.stream(stream):
        return images.cuda(non_blocking=True), torch.randint(1000, (len(images),)).cuda()


def main() -> None:
    with nvtx.range("set up"):
        model = torchvision.models.resnet50().cuda()
        optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9)
        images = torch.randn(128, 3, 224, 224).pin_memory()
        copies = torch.cuda.Stream()
        coming = fetch(images, copies)
    for _ in range(STEPS):
        with nvtx.range("step"):
            torch.cuda.current_stream().wait_stream(copies)
            inputs, labels = coming
            with nvtx.range("forward"):
                loss = torch.nn.functional.cross_entropy(model(inputs), labels)
            coming = fetch(images, copies)
            with nvtx.range("backward"):
                optimizer.zero_grad()
                loss.backward()
            with nvtx.range("optimizer"):
                optimizer.step()
            with nvtx.range("log"):
                print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
