/* A stand-in for AMD's two ROCTx libraries, which prints the calls that reach it. With SDK defined,
 * it stands in for rocprofiler-sdk's library, which has more functions. */
#include <stdio.h>

#include "tests/e2e/annotations/roctx.h"

#ifdef SDK
#define LIBRARY "sdk"
#define FIRST_RANGE 200
#else
#define LIBRARY "roctracer"
#define FIRST_RANGE 100
#endif

static _Thread_local int depth;
static uint64_t next_range = FIRST_RANGE;

static int say(const char *function, const char *text) {
    printf(LIBRARY " %s %s\n", function, text);
    return 0;
}

void roctxMarkA(const char *text) {
    say(__func__, text);
}

int roctxRangePushA(const char *text) {
    say(__func__, text);
    return depth++;
}

int roctxRangePop(void) {
    say(__func__, "");
    return depth ? --depth : -1;
}

uint64_t roctxRangeStartA(const char *text) {
    say(__func__, text);
    return next_range++;
}

void roctxRangeStop(uint64_t range) {
    say(__func__, range >= FIRST_RANGE && range < next_range ? "known" : "unknown");
}

#ifdef SDK
int roctxProfilerResume(uint64_t tid) {
    return say(__func__, tid ? "one" : "all");
}

int roctxProfilerPause(uint64_t tid) {
    return say(__func__, tid ? "one" : "all");
}

int roctxNameOsThread(const char *name) {
    return say(__func__, name);
}

int roctxNameHipStream(const char *name, const void *stream) {
    return say(__func__, stream ? name : "");
}
#endif
