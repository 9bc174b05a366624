// The benchmark's CUDA workloads, which know nothing of any tracer. fleet.py describes the protocol
// that drives them.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include <time.h>
#include <unistd.h>

#include "examples/check.cuh"

namespace {

constexpr uint64_t US = 1000, MS = 1000 * US;

uint64_t now() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

void pause(uint64_t duration) {
    for (uint64_t until = now() + duration; now() < until;) {
    }
}

__device__ void wait(uint64_t duration) {
    uint64_t start, time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    } while (time - start < duration);
}

__global__ void empty() {
}

template <int Microseconds> __global__ void spin() {
    wait(Microseconds * US);
}

__global__ void spinAfterRelease() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
    wait(MS);
}

cudaStream_t streams[4];

// Each workload returns the mean time of one step, in nanoseconds. The workload's row in the
// benchmark's table says what counts as a step.

// Launches in bursts that fit in the stream's queue, so that the GPU's speed does not affect the
// host's time. The first burst only warms the caches.
double loop() {
    constexpr int BURSTS = 12, LAUNCHES = 200;
    uint64_t total = 0;
    for (int burst = -1; burst < BURSTS; burst++) {
        uint64_t start = now();
        for (int i = 0; i < LAUNCHES; i++) {
            empty<<<1, 32, 0, streams[0]>>>();
        }
        total += burst < 0 ? 0 : now() - start;
        CHECK(cudaStreamSynchronize(streams[0]));
    }
    return double(total) / (BURSTS * LAUNCHES);
}

template <typename Step> double meanStep(int steps, Step step) {
    uint64_t start = now();
    for (int i = 0; i < steps; i++) {
        step();
        CHECK(cudaDeviceSynchronize());
    }
    return double(now() - start) / steps;
}

void CUDART_CB dawdle(void *) {
    pause(100 * US);
}

// Each step has a fork and a join, a host function, and the legacy stream's implicit waits.
double manyStreams() {
    static cudaEvent_t events[4];
    for (cudaEvent_t &event : events) {
        if (!event) {
            CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
        }
    }
    return meanStep(40, [] {
        spin<100><<<16, 128, 0, streams[0]>>>();
        CHECK(cudaEventRecord(events[0], streams[0]));
        for (int i = 1; i < 4; i++) {
            CHECK(cudaStreamWaitEvent(streams[i], events[0]));
            for (int j = 0; j < 2 * i; j++) {
                spin<20><<<16, 128, 0, streams[i]>>>();
                spin<50><<<16, 128, 0, streams[i]>>>();
            }
            CHECK(cudaEventRecord(events[i], streams[i]));
            CHECK(cudaStreamWaitEvent(streams[0], events[i]));
        }
        spin<30><<<16, 128, 0, streams[0]>>>();
        CHECK(cudaLaunchHostFunc(streams[0], dawdle, nullptr));
        spin<40><<<16, 128, 0, streams[0]>>>();
        spin<200><<<16, 128>>>();
        spin<60><<<16, 128, 0, streams[1]>>>();
    });
}

double twoThreads() {
    return meanStep(4, [] {
        std::thread other([] {
            for (int i = 0; i < 200; i++) {
                spin<100><<<1, 32, 0, streams[0]>>>();
            }
        });
        for (int i = 0; i < 200; i++) {
            spin<20><<<1, 32, 0, streams[0]>>>();
            pause(i % 16 * US);
        }
        other.join();
    });
}

double oneByOne() {
    return meanStep(200, [] {
        spin<20><<<1, 32, 0, streams[0]>>>();
        spin<50><<<1, 32, 0, streams[0]>>>();
    });
}

double twoStreams() {
    return meanStep(64, [] {
        spin<1000><<<1, 32, 0, streams[0]>>>();
        spin<1000><<<1, 32, 0, streams[1]>>>();
    });
}

double dependent() {
    cudaLaunchAttribute attribute = {};
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {1, 32, 0, streams[0], &attribute, 1};
    return meanStep(64, [&] {
        CHECK(cudaLaunchKernelEx(&config, spinAfterRelease));
        CHECK(cudaLaunchKernelEx(&config, spinAfterRelease));
    });
}

// Makes every kind of copy in every size, each on an idle stream. gpu.py identifies the copies by
// their order.
double copies() {
    constexpr size_t LARGEST = 32 << 20;
    static char *device, *pinned, *pageable;
    if (!device) {
        CHECK(cudaMalloc(&device, 2 * LARGEST));
        CHECK(cudaMallocHost(&pinned, LARGEST));
        pageable = static_cast<char *>(std::memset(new char[LARGEST], 1, LARGEST));
    }
    char *const pairs[][2] = {{device, pinned},
                              {pinned, device},
                              {device, pageable},
                              {pageable, device},
                              {device, device + LARGEST}};
    return meanStep(4, [&] {
        for (size_t bytes = 1024; bytes <= LARGEST; bytes *= 8) {
            for (auto &pair : pairs) {
                CHECK(cudaMemcpy(pair[0], pair[1], bytes, cudaMemcpyDefault));
                CHECK(cudaDeviceSynchronize());
                CHECK(cudaMemcpyAsync(pair[0], pair[1], bytes, cudaMemcpyDefault, streams[0]));
                CHECK(cudaDeviceSynchronize());
            }
        }
    });
}

// Launches kernels for one second. Each step launches one kernel on an idle stream, then four back
// to back, and then pauses for 5 ms. An empty kernel runs first, to absorb the time that the GPU
// takes to switch over from the previous process.
double paced() {
    empty<<<1, 32, 0, streams[0]>>>();
    CHECK(cudaStreamSynchronize(streams[0]));
    uint64_t start = now();
    int steps = 0;
    for (; now() - start < 1000 * MS; steps++) {
        spin<20><<<1, 32, 0, streams[0]>>>();
        pause(100 * US);
        for (int i = 0; i < 4; i++) {
            spin<50><<<1, 32, 0, streams[0]>>>();
        }
        CHECK(cudaStreamSynchronize(streams[0]));
        pause(5 * MS);
    }
    return double(now() - start) / steps;
}

const struct {
    const char *name;
    double (*run)();
} workloads[] = {
    {"loop", loop},         {"streams", manyStreams},  {"threads", twoThreads},
    {"blocking", oneByOne}, {"one_queue", twoStreams}, {"dependent", dependent},
    {"copies", copies},     {"paced", paced},
};

int serve(double (*run)(), const std::string &directory) {
    FILE *orders = std::fopen((directory + "/orders").c_str(), "r");
    FILE *answers = std::fopen((directory + "/answers").c_str(), "w");
    if (!orders || !answers) {
        std::perror(directory.c_str());
        return EXIT_FAILURE;
    }
    std::fprintf(answers, "%d\n", getpid());
    std::fflush(answers);
    for (char order[16]; std::fgets(order, sizeof order, orders); std::fflush(answers)) {
        if (std::strcmp(order, "start\n") == 0) {
            for (cudaStream_t &stream : streams) {
                CHECK(cudaStreamCreate(&stream));
            }
            std::fputs("\n", answers);
            continue;
        }
        pause(std::strcmp(order, "brief\n") == 0 ? 0 : 10 * MS);
        uint64_t start = now();
        double step = run();
        std::fprintf(answers, "%lu %lu %f\n", start, now(), step);
    }
    return EXIT_SUCCESS;
}

} // namespace

int main(int argc, char **argv) {
    if (argc == 2 && std::strcmp(argv[1], "trivial") == 0) {
        empty<<<1, 32>>>();
        CHECK(cudaDeviceSynchronize());
        return EXIT_SUCCESS;
    }
    for (const auto &workload : workloads) {
        if (argc == 3 && std::strcmp(argv[1], workload.name) == 0) {
            return serve(workload.run, argv[2]);
        }
    }
    std::fputs("usage: workloads trivial | workloads NAME DIRECTORY\n", stderr);
    return 2;
}
