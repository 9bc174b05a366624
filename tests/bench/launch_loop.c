/* The program that launch.py counts instructions in. It runs on the simulated driver. */
#include "tests/e2e/programs/scenario.h"

enum {
    WARM_UP_LAUNCHES = 900,
    COUNTED_LAUNCHES = 500,
};

/* launch.py has callgrind count only inside the function of this name. */
__attribute__((noinline)) static void counted_launches(CUfunction kernel, CUstream stream) {
    launch(kernel, stream, COUNTED_LAUNCHES);
}

int main(void) {
    use_device(0);
    CUfunction kernel = load_kernel("kernel");
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    /* The warm-up waits behind a long kernel, so that gtrace creates all the events it will need.
     */
    spin(load_kernel("spin"), stream, 2000000000);
    launch(kernel, stream, WARM_UP_LAUNCHES);
    CHECK(cuStreamSynchronize(stream));
    usleep(
        500000); /* the poller returns the events to the pool, and the writer empties the buffer */
    counted_launches(kernel, stream);
    printf("%d\n", COUNTED_LAUNCHES);
    return 0;
}
