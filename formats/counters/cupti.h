/* Loads CUPTI, and declares the part of it that reads hardware counters. The declarations are
 * repeated here because CUPTI's own headers are C++ and come only with a whole CUDA toolkit. The
 * tests check these declarations against a fake CUPTI that is built from the real headers. */
#ifndef GT_FORMATS_COUNTERS_CUPTI_H
#define GT_FORMATS_COUNTERS_CUPTI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns `result`. If that is an error, remembers the name of the function for gt_cupti_explain.
 * Not thread-safe: calls to CUPTI must not overlap. */
int gt_cupti_note_failure(int result, const char *function);

/* clang-format off */

/* X(our name, CUPTI's name without "cupti", the fields of the parameter struct, the last field).
 * Each CUPTI function takes one struct, whose `size` must count the bytes up to the end of the last
 * field. */
#define GT_CUPTI_FUNCTIONS(X)                                                                     \
    X(initialize, ProfilerInitialize, , reserved)                                                 \
    X(chip_name, DeviceGetChipName, size_t ordinal; const char *chip;, chip)                      \
    X(chips, ProfilerHostGetSupportedChips, size_t count; const char *const *names;, names)       \
    X(host_open, ProfilerHostInitialize,                                                          \
      int profiler; const char *chip; const uint8_t *availability; void *host;, host)             \
    X(host_close, ProfilerHostDeinitialize, void *host;, host)                                    \
    X(bases, ProfilerHostGetBaseMetrics,                                                          \
      void *host; int type; const char **names; size_t count;, count)                             \
    X(suffixes, ProfilerHostGetSubMetrics,                                                        \
      void *host; int type; const char *base; size_t count; const char **names;, names)           \
    X(describe, ProfilerHostGetMetricProperties,                                                  \
      void *host; const char *name; const char *description; const char *part; const char *unit;  \
      int type;, type)                                                                            \
    X(add, ProfilerHostConfigAddMetrics, void *host; const char **names; size_t count;, count)    \
    X(config_size, ProfilerHostGetConfigImageSize, void *host; size_t bytes;, bytes)              \
    X(config, ProfilerHostGetConfigImage, void *host; size_t bytes; uint8_t *config;, config)     \
    X(passes, ProfilerHostGetNumOfPasses, size_t bytes; uint8_t *config; size_t passes;, passes)  \
    X(evaluate, ProfilerHostEvaluateToGpuValues,                                                  \
      void *host; const uint8_t *data; size_t bytes; size_t range; const char **names;            \
      size_t count; double *values;, values)                                                      \
    X(enable, RangeProfilerEnable, void *context; void *session;, session)                        \
    X(disable, RangeProfilerDisable, void *session;, session)                                     \
    X(data_size, RangeProfilerGetCounterDataSize,                                                 \
      void *session; const char **names; size_t count; size_t ranges; uint32_t nodes;             \
      size_t bytes;, bytes)                                                                       \
    X(data_clear, RangeProfilerCounterDataImageInitialize,                                        \
      void *session; size_t bytes; uint8_t *data;, data)                                          \
    X(configure, RangeProfilerSetConfig,                                                          \
      void *session; size_t config_bytes; const uint8_t *config; size_t data_bytes;               \
      uint8_t *data; int range_mode; int replay_mode; size_t ranges; uint16_t levels;             \
      uint16_t first_level; size_t pass; uint16_t level;, level)                                  \
    X(start, RangeProfilerStart, void *session;, session)                                         \
    X(stop, RangeProfilerStop, void *session; size_t pass; size_t level; uint8_t is_done;,        \
      is_done)                                                                                    \
    X(decode, RangeProfilerDecodeData, void *session; size_t dropped;, dropped)                   \
    X(count_ranges, RangeProfilerGetCounterDataInfo,                                              \
      const uint8_t *data; size_t bytes; size_t ranges;, ranges)

/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-sizeof-expression): declarations */
#define GT_CUPTI_STRUCT(name, Symbol, parameters, last)                                           \
    struct gt_cupti_##name { size_t size; void *reserved; parameters };
#define GT_CUPTI_MEMBER(name, Symbol, parameters, last) int (*name)(struct gt_cupti_##name *);
#define GT_CUPTI_CALLER(name, Symbol, parameters, last)                                           \
    static inline int gt_cupti_##name(const struct gt_cupti *cupti, struct gt_cupti_##name *p) {  \
        p->size = offsetof(struct gt_cupti_##name, last) + sizeof p->last;                        \
        return gt_cupti_note_failure(cupti->name(p), "cupti" #Symbol);                            \
    }

GT_CUPTI_FUNCTIONS(GT_CUPTI_STRUCT)
struct gt_cupti { GT_CUPTI_FUNCTIONS(GT_CUPTI_MEMBER) };

/* Defines gt_cupti_NAME(cupti, &parameters), which returns 0 or an error for gt_cupti_explain. */
GT_CUPTI_FUNCTIONS(GT_CUPTI_CALLER)
/* NOLINTEND(bugprone-macro-parentheses,bugprone-sizeof-expression) */

/* clang-format on */

enum {
    GT_CUPTI_RANGE_PER_KERNEL = 1,
    GT_CUPTI_REPLAY_KERNELS = 2,
    GT_CUPTI_OUT_OF_MEMORY = 8,
    GT_CUPTI_BAD_CHIP = 46,
    GT_CUPTI_TEXT_BYTES = 1024,
};

struct gt_cupti_search {
    const char *path; /* the library or its directory; NULL or empty to search */
    /* The major CUDA version of the driver; no newer CUPTI is tried. 0 if unknown. */
    unsigned driver_major;
    void *(*find)(void *handle, const char *name); /* dlsym, or a function that does the same */
};

/* Finds and loads CUPTI, which is never unloaded. On failure, `why` holds the cause and the
 * remedy. */
bool gt_cupti_open(struct gt_cupti *cupti, struct gt_cupti_search search,
                   char why[GT_CUPTI_TEXT_BYTES]);

/* Writes the cause of a CUPTI error and its remedy to `text`, and returns `text`. */
const char *gt_cupti_explain(int result, char text[GT_CUPTI_TEXT_BYTES]);

#endif
