/* Describes a library whose functions are hooked (gt_api), and each hooked function (gt_entry). A
 * vendor's back end fills in a gt_api, through which the vendor-neutral code in this folder calls
 * it. */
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

/* One hooked symbol. A function has a separate entry for each variant (_v2) and each kind of
 * default stream (_ptds, _ptsz, _spt). */
struct gt_entry {
    struct gt_api *api;
    const char *symbol;  /* for example, cuMemcpyHtoD_v2_ptds */
    const char *name;    /* the symbol without its suffixes: cuMemcpyHtoD */
    const char *runtime; /* CUDA only: the `runtime` column that cuda/hook.h describes */
    int since;           /* CUDA only: the CUDA version that introduced this variant */
    bool per_thread;     /* a NULL stream argument means the per-thread default stream */
    enum gt_call_kind kind;
    /* Each symbol has two hooks. `linked_hook` is exported, and forwards to the next preloaded
     * library that defines the symbol. `direct_hook` is what dlsym and the vendor's resolver
     * return, and forwards straight to the function that the lookup found. */
    void *linked_hook, *direct_hook;
    /* The functions that a hook may forward to. Each may be NULL. */
    _Atomic(void *) next;       /* the next definition after gtrace's, from RTLD_NEXT */
    _Atomic(void *) in_library; /* the vendor library's own export */
    _Atomic(void *) queried;    /* from cuGetProcAddress, if that gave a different address */
    _Atomic(const void *) matched_caller; /* the runtime function that last matched `runtime` */
    _Atomic uint64_t id;                  /* of the function's definition in the trace */
};

/* How a call reached its hook: through the exported `linked_hook`, or through the `direct_hook`
 * that a lookup returned. */
struct gt_route {
    const void *linked_from; /* the return address; NULL for a call to the direct hook */
};

/* A stream's part in a graph capture that is open and has not failed. */
struct gt_capture {
    uint64_t id;
    const void *graph;
    /* The node on which the stream's next work would depend; NULL if there are none or several. */
    const void *last_node;
};

struct gt_api {
    enum gt_vendor vendor;
    const char *library; /* the start of the library's file name */
    struct gt_entry *const *first_entry, *const *end_entry;
    int no_target; /* what a hook returns if no loaded library has its function */

    /* May be NULL. Runs before the constructors of each library that starts ahead of gtrace, unless
     * the process has a sanitizer. Other interposers have not started either, so it must call
     * nothing that they are likely to replace, such as malloc or clock_gettime. */
    void (*before_constructors)(void);
    /* May be NULL. Looks up the functions that gtrace itself calls. Returns NULL, or the name of a
     * required function that the library lacks. */
    const char *(*bind)(void *handle);
    /* May be NULL. Returns whether an export that has no hook is newer than gtrace's tables, so
     * that it may queue work. `handle` is that of the library, which may not be bound. A new
     * variant of a hooked function, such as one with _v2, counts as unknown anyway. */
    bool (*is_unknown)(void *handle, const char *symbol);
    /* May be NULL. Is told when code at `caller` looks up a symbol that may be the library's. */
    void (*looked_up)(const char *symbol, const void *caller);
    /* May be NULL. Returns whether the program has initialised this copy of the library. */
    bool (*has_started)(void *handle);
    /* Returns whether to record the call, and begins the trace if necessary. It runs before each
     * call that is not nested in another hook. */
    bool (*admit)(struct gt_hook_call *c);
    /* May be NULL. Runs early in each recorded call, before the `before` column of the hook's
     * row. */
    void (*entered)(void);
    /* Returns the id of the function under whose name the call is recorded. `frame` is the hook's
     * stack frame. */
    uint64_t (*function_id)(struct gt_entry *entry, const void *frame);
    /* Classifies an error code. It must not change the calling thread's last error. */
    enum gt_meaning (*meaning_of)(int code);
    /* Returns the definition of an error code. It must not change the calling thread's last
     * error. */
    struct gt_rec_result (*describe_result)(int code);
    /* Returns a copy's gt_work_flag bits, according to the vendor's rules on which copies block. */
    uint64_t (*copy_flags)(const struct gt_rec_copy *copy, bool blocking_call);
    /* Returns a launch's gt_work_flag bits, which depend on whether an environment variable makes
     * launches block. */
    uint64_t (*launch_flags)(void);

    /* Returns the stream that a call's stream argument means, or NULL if gtrace does not know it.
     * Safe for an invalid handle, because an unknown handle is never passed to the library. */
    struct gt_stream *(*known_stream)(struct gt_hook_call *c, void *handle);
    /* Like `known_stream`, but adds a stream that is not known yet. The library must have returned
     * or accepted the handle. Returns NULL if the stream cannot be tracked. */
    struct gt_stream *(*valid_stream)(struct gt_hook_call *c, void *handle);
    /* Returns whether the stream is part of a graph capture. The answer cannot be cached, because a
     * stream can also join a capture by waiting for an event. */
    bool (*is_captured)(const struct gt_stream *stream);
    /* Returns what `is_captured` does. It also fills in `capture`, unless the capture has failed or
     * cannot be read. */
    bool (*read_capture)(const struct gt_stream *stream, struct gt_capture *capture);

    /* May be NULL. Loads a kernel onto the GPU, as its first launch would otherwise do. */
    void (*load_kernel)(void *handle);
    const struct gt_profiler *profiler; /* NULL if gtrace cannot read this vendor's counters */

    /* The remaining fields start at zero, and change at run time. */
    _Atomic long captures;    /* graph captures begun, minus those seen to end */
    _Atomic bool bound;       /* gt_resolve_bind has found the library */
    _Atomic bool usable;      /* it is bound, and nothing is missing */
    _Atomic bool is_isolated; /* the bound copy is in a dlmopen namespace */
    /* A call that gtrace did not follow may have begun a capture, or updated a graph. */
    _Atomic bool may_hide_captures;
    /* Counts the open captures, the calls that are launching collectives, and the lasting reasons
     * to expect either. While it is 0, a call that queues work need look for neither. */
    _Atomic int work_watchers;
    _Atomic bool logged_missing;
    _Atomic(const char *) missing;                /* what `bind` returned */
    _Atomic(struct gt_caller *) newest_caller;    /* the head of a list that resolve.c keeps */
    _Atomic uint64_t result_ids[GT_RESULT_SLOTS]; /* a cache, indexed by error code */
};

#define GT_FOR_EACH_ENTRY(api, at) \
    for (struct gt_entry *const *(at) = (api)->first_entry; (at) < (api)->end_entry; (at)++)

/* Returns the id of an error code's definition, which it records if necessary. Returns 0 for
 * success. */
uint64_t gt_api_result_id(struct gt_api *api, int code);

/* Returns the id of a function's definition. It records the definition on first use, and caches the
 * id in `*id`. */
uint64_t gt_api_function_id(const struct gt_entry *entry, _Atomic uint64_t *id, const char *name,
                            enum gt_layer layer);

/* Adds to `work_watchers`. `api` may be NULL. */
void gt_api_watch_work(struct gt_api *api, int change);

/* Sets `may_hide_captures`, for good. */
void gt_api_suspect_captures(struct gt_api *api);

/* Notes that the program uses an entry point whose work gtrace cannot record, so that reports can
 * warn of it. If the trace has not begun, the note is kept until gt_api_begin_trace. `version` is
 * the version that the program asked for, or 0. */
void gt_api_note_unseen(const char *name, int version);

/* Calls gt_lifecycle_start, and then records the unseen entry points that were noted earlier.
 * Returns whether the process is recording. */
bool gt_api_begin_trace(void);

#endif
