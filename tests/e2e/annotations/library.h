/* A shared library that has its own copy of NVTX's header-only implementation, separate from the
 * program's. */
#ifndef GT_TESTS_E2E_ANNOTATIONS_LIBRARY_H
#define GT_TESTS_E2E_ANNOTATIONS_LIBRARY_H

/* Pushes an NVTX range, and returns NVTX's result. `domain` may be NULL. */
int library_push(const char *domain, const char *text);

#endif
