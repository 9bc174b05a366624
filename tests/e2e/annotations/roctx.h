/* The ROCTx functions that gtrace intercepts. Only rocprofiler-sdk's library has the last four. */
#ifndef GT_TESTS_E2E_ANNOTATIONS_ROCTX_H
#define GT_TESTS_E2E_ANNOTATIONS_ROCTX_H

#include <stdint.h>

void roctxMarkA(const char *text);
int roctxRangePushA(const char *text);
int roctxRangePop(void);
uint64_t roctxRangeStartA(const char *text);
void roctxRangeStop(uint64_t range);
int roctxProfilerResume(uint64_t tid);
int roctxProfilerPause(uint64_t tid);
int roctxNameOsThread(const char *name);
int roctxNameHipStream(const char *name, const void *stream);

#endif
