// A C++ plugin that unwinds its stack by an exception and by thread cancellation. A second unwinder
// in the process would break both.
#include <mutex>
#include <stdexcept>

#include "tests/e2e/programs/scenario.h"

namespace {

struct Announced {
    const char *name;
    ~Announced() {
        printf("destroyed %s\n", name);
    }
};

// Cancels its own thread and then makes driver calls. No driver call may act as a cancellation
// point, so the thread must get as far as pthread_testcancel.
void *launch_then_cancel(void *) {
    Announced guard{"on cancellation"};
    pthread_cancel(pthread_self());
    run_kernel("cancelled", 2);
    pthread_testcancel();
    return nullptr;
}

} // namespace

extern "C" void unwind() {
    std::once_flag once;
    REQUIRE(join_thread(start_thread(launch_then_cancel, nullptr)) == PTHREAD_CANCELED);
    try {
        std::call_once(once, [] {
            Announced guard{"on a throw"};
            run_kernel("thrown", 2);
            throw std::runtime_error("caught");
        });
    } catch (const std::exception &error) {
        puts(error.what());
    }
    fflush(stdout);
}
