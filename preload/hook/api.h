/* A library whose functions are hooked, and the hooks' entries. */
#ifndef GT_PRELOAD_HOOK_API_H
#define GT_PRELOAD_HOOK_API_H

#include <stdatomic.h>

#include "formats/trace/record.h"

struct gt_hook_call;
struct gt_profiler;
struct gt_stream;

enum {
    GT_RESULT_SLOTS = 1100
};

/* One exported symbol: one name, variant and stream mode. */
struct gt_entry {
    struct gt_api *api;
    const char *symbol;  /* cuMemcpyHtoD_v2_ptds */
    const char *name;    /* cuMemcpyHtoD */
    const char *runtime; /* CUDA's: see GT_CU_HOOK */
    int since;           /* CUDA's: the version from which cuGetProcAddress gives this variant */
    bool per_thread;
    enum gt_call_kind kind;
    /* A linked call must go on to the next preload that has the name, and a looked-up one straight
     * to what was found, so there is a hook for each. */
    void *linked_hook, *direct_hook;
    _Atomic(void *) next, in_library, queried;
    _Atomic(const void *) matched_caller; /* the runtime function that last matched `runtime` */
    _Atomic uint64_t id;                  /* of its function's definition */
};

/* How a call reached its hook. */
struct gt_route {
    const void *linked_from; /* the caller; NULL if it had looked the function up */
};

struct gt_api {
    enum gt_vendor vendor;
    const char *library; /* how its file's name starts */
    struct gt_entry *const *first_entry, *const *end_entry;
    int no_target; /* the result of a hook whose function no library in the process has */

    /* Finds the functions that we call ourselves. Returns NULL, or the name of one it lacks. */
    const char *(*bind)(void *handle);
    /* Before each call that is not nested. Returns whether to record it, and begins the trace. */
    bool (*admit)(struct gt_hook_call *c);
    /* May be NULL. The first thing within a recorded call's time. */
    void (*entered)(void);
    uint64_t (*function_id)(struct gt_entry *entry, const void *frame);
    /* Must leave the calling thread's error state alone. */
    enum gt_meaning (*meaning_of)(int code);
    struct gt_rec_result (*describe_result)(int code);
    /* The gt_work_flags that follow from the vendor's rules on which copies block. */
    uint64_t (*copy_flags)(const struct gt_rec_copy *copy, bool blocking_call);
    uint64_t (*launch_flags)(void); /* and from its settings, for launches */

    /* Safe for any handle, since an unknown one is never shown to the library. NULL if unknown. */
    struct gt_stream *(*known_stream)(struct gt_hook_call *c, void *handle);
    /* For a handle that the library gave or accepted. NULL if it cannot be followed. */
    struct gt_stream *(*valid_stream)(struct gt_hook_call *c, void *handle);
    /* Asked each time, because a stream also joins a capture by waiting for an event. */
    bool (*is_captured)(const struct gt_stream *stream);

    /* May be NULL. Does the loading that a kernel's first launch would. */
    void (*load_kernel)(void *handle);
    const struct gt_profiler *profiler; /* NULL if gtrace cannot read its counters */
    bool has_chains;                    /* of dependent launches; only one vendor may */

    _Atomic long captures; /* begun, less those seen to end */
    _Atomic bool bound, logged_missing;
    _Atomic(const char *) missing;
    _Atomic(struct gt_caller *) newest_caller;
    _Atomic uint64_t result_ids[GT_RESULT_SLOTS];
};

#define GT_FOR_EACH_ENTRY(api, at) \
    for (struct gt_entry *const *(at) = (api)->first_entry; (at) < (api)->end_entry; (at)++)

/* The id of a result's definition; 0 for success. */
uint64_t gt_api_result_id(struct gt_api *api, int code);

/* The id of a function's definition, which is kept in `id`. */
uint64_t gt_api_function_id(const struct gt_entry *entry, _Atomic uint64_t *id, const char *name,
                            enum gt_layer layer);

/* For an entry point whose work cannot be recorded. */
void gt_api_note_unseen(const char *name, int version);

/* gt_lifecycle_start, and then what was noted before it. */
bool gt_api_begin_trace(void);

#endif
