// Moves the same 32 MiB in several ways: pageable against pinned host memory, and many small
// copies against one large one.
#include <chrono>
#include <vector>

#include "check.cuh"

constexpr size_t BYTES = 32 << 20;
constexpr size_t SMALL_COPIES = 1024;

static void timeCopies(const char *label, void *to, const void *from, cudaMemcpyKind direction,
                       size_t copies) {
    const size_t piece = BYTES / copies;
    const auto start = std::chrono::steady_clock::now();
    for (size_t offset = 0; offset < BYTES; offset += piece) {
        CHECK(cudaMemcpy(static_cast<char *>(to) + offset, static_cast<const char *>(from) + offset,
                         piece, direction));
    }
    // A copy from pageable memory may return before the data has reached the GPU.
    CHECK(cudaDeviceSynchronize());
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::printf("time: %-26s %4zu x %5zu KiB %8.3f ms %6.1f GB/s\n", label, copies, piece >> 10,
                elapsed.count() * 1e3, BYTES / elapsed.count() / 1e9);
}

int main() {
    std::vector<unsigned char> original(BYTES), pageable(BYTES);
    for (size_t i = 0; i < BYTES; i++) {
        original[i] = i % 251;
    }
    void *pinned, *first, *second;
    CHECK(cudaMallocHost(&pinned, BYTES));
    CHECK(cudaMalloc(&first, BYTES));
    CHECK(cudaMalloc(&second, BYTES));

    std::printf("transfers: %zu MiB each way\n", BYTES >> 20);
    timeCopies("pageable to device", first, original.data(), cudaMemcpyHostToDevice, 1);
    timeCopies("device to pinned", pinned, first, cudaMemcpyDeviceToHost, 1);
    timeCopies("pinned to device", first, pinned, cudaMemcpyHostToDevice, 1);
    timeCopies("pinned to device in pieces", second, pinned, cudaMemcpyHostToDevice, SMALL_COPIES);
    timeCopies("device to pageable", pageable.data(), second, cudaMemcpyDeviceToHost, 1);

    CHECK(cudaFreeHost(pinned));
    CHECK(cudaFree(first));
    CHECK(cudaFree(second));

    const bool correct = pageable == original;
    std::printf("result: %s\n", correct ? "correct" : "WRONG");
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
