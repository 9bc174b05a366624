/* Asks the driver for the occupancy of launches, and writes its answers as CSV. There is a row for
 * each kernel and shape, with the occupancy and every attribute of the function. The value -2 means
 * that a query failed. */
#ifndef GT_TESTS_GPU_ANSWERS_H
#define GT_TESTS_GPU_ANSWERS_H

#include <stdbool.h>

#include <cuda.h>

/* Creates the file, and returns false on failure. Makes no driver call. */
bool answers_open(const char *path);

/* Adds a launch's row. Call this after the launch has succeeded, on the same thread. `handle` may
 * be a CUkernel. */
void answers_add(CUfunction handle, const CUlaunchConfig *launch);

#endif
