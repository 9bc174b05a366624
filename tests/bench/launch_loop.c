/* The program that launch.py counts instructions in. It runs on the simulated driver. */
#include "tests/e2e/programs/scenario.h"

enum {
    WARM_UP_LAUNCHES = 900,
    COUNTED_LAUNCHES = 500,
};

/* launch.py tells callgrind to count instructions only inside this function, which it finds by
 * name. */
__attribute__((noinline)) static void counted_launches(CUfunction kernel, CUstream stream) {
    launch(kernel, stream, COUNTED_LAUNCHES);
}

int main(void) {
    use_device(0);
    CUfunction kernel = load_kernel("kernel");
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    /* Queue the warm-up launches behind a 2 s kernel. They are then all pending at once, so gtrace
     * creates every event that the counted launches will need. */
    spin(load_kernel("spin"), stream, 2000000000);
    launch(kernel, stream, WARM_UP_LAUNCHES);
    CHECK(cuStreamSynchronize(stream));
    usleep(
        500000); /* the poller returns the events to the pool, and the writer empties the buffer */
    counted_launches(kernel, stream);
    printf("%d\n", COUNTED_LAUNCHES);
    return 0;
}
