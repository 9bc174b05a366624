// The C++ jobs of the corpus, which are called as job_runner.py describes. A comment marks each
// faulty line with its job and form.
#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "examples/check.cuh"

using Step = std::function<void()>;
constexpr int THREADS = 256, WARM_UP_STEPS = 5;
constexpr int SIDE = 2048, COUNT = SIDE * SIDE, BLOCKS = COUNT / THREADS;
constexpr size_t BYTES = COUNT * sizeof(float);

// The buffers are made once, because each form of a job may run several times.
static float *grids[4], *pinnedFrame;

__global__ void blur(const float *from, float *to, int radius) {
    const int at = static_cast<int>(blockIdx.x * THREADS + threadIdx.x);
    float sum = 0;
    for (int y = -radius; y <= radius; y++) {
        for (int x = -radius; x <= radius; x++) {
            sum += from[(at + y * SIDE + x) & (COUNT - 1)];
        }
    }
    to[at] = sum / static_cast<float>((2 * radius + 1) * (2 * radius + 1));
}

__global__ void sharpen(float *image, const float *blurred) {
    const unsigned at = blockIdx.x * THREADS + threadIdx.x;
    image[at] = 2 * image[at] - blurred[at];
}

static Step scratch(const std::string &form) {
    return [isFixed = form == "fixed"] {
        float *blurred = grids[1];
        if (!isFixed) {
            CHECK(cudaMalloc(&blurred, BYTES)); // scratch-faulty
        }
        blur<<<BLOCKS, THREADS>>>(grids[0], blurred, 8);
        sharpen<<<BLOCKS, THREADS>>>(grids[0], blurred);
        if (!isFixed) {
            CHECK(cudaFree(blurred)); // scratch-faulty
        }
    };
}

static Step frames(const std::string &form) {
    static const std::vector<float> pageableFrame(COUNT, 1);
    const float *frame = form == "pageable" ? pageableFrame.data() : pinnedFrame;
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams) {
        CHECK(cudaStreamCreate(&stream));
    }
    return [=, stride = form == "fixed" ? 1 : 0, side = 0]() mutable {
        side ^= stride;
        float *image = grids[side], *blurred = grids[side + 2];
        const cudaStream_t on = streams[side];
        CHECK(cudaMemcpyAsync(image, frame, BYTES, cudaMemcpyDefault, on)); // frames-*
        blur<<<BLOCKS, THREADS, 0, on>>>(image, blurred, 8);
        sharpen<<<BLOCKS, THREADS, 0, on>>>(image, blurred);
    };
}

static Step rows(const std::string &form) {
    return [pieces = form == "fixed" ? 1 : 128] {
        const size_t count = 128 * SIDE / pieces;
        for (size_t at = 0; at < pieces * count; at += count) {
            const float *from = pinnedFrame + at;
            CHECK(cudaMemcpy(grids[0] + at, from, count * 4, cudaMemcpyDefault)); // rows-faulty
        }
        blur<<<BLOCKS, THREADS>>>(grids[0], grids[1], 16);
        sharpen<<<BLOCKS, THREADS>>>(grids[0], grids[1]);
    };
}

// A block may have 1,024 threads at most, so one of the faulty form's launches never runs.
static Step unchecked(const std::string &form) {
    return [threads = form == "fixed" ? THREADS : 2048] {
        blur<<<BLOCKS, THREADS>>>(grids[0], grids[1], 8);
        blur<<<COUNT / threads, threads>>>(grids[1], grids[2], 1); // unchecked-faulty
        sharpen<<<BLOCKS, THREADS>>>(grids[0], grids[2]);
    };
}

static double meanStepMs(const Step &step, int steps) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < steps; i++) {
        step();
    }
    CHECK(cudaDeviceSynchronize());
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    return elapsed.count() * 1e3 / steps;
}

int main(int argc, char **argv) {
    const std::map<std::string, Step (*)(const std::string &)> jobs = {
        {"scratch", scratch}, {"frames", frames}, {"rows", rows}, {"unchecked", unchecked}};
    std::puts("ready");
    std::fflush(stdout);
    std::getchar();
    for (float *&grid : grids) {
        CHECK(cudaMalloc(&grid, BYTES));
        CHECK(cudaMemset(grid, 0, BYTES));
    }
    CHECK(cudaMallocHost(&pinnedFrame, BYTES));
    for (int i = 3; i < argc; i++) {
        const Step step = jobs.at(argv[1])(argv[i]);
        meanStepMs(step, WARM_UP_STEPS);
        std::printf("%s %f\n", argv[i], meanStepMs(step, std::stoi(argv[2])));
    }
    for (float *grid : grids) {
        CHECK(cudaFree(grid));
    }
    CHECK(cudaFreeHost(pinnedFrame));
}
