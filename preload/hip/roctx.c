/* Hooks for ROCTx's functions, which both libroctx64 and librocprofiler-sdk-roctx provide. Each
 * hook calls the real function and returns its result, so AMD's own profilers still see the
 * annotations. */
#include <dlfcn.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/base/loader.h"
#include "preload/hook/backend.h"
#include "preload/hook/define.h"
#include "preload/process/annotation_api.h"

/* X(Result, symbol, handler, (parameters), (arguments)). Each argument is preceded by a comma. */
#define FUNCTIONS(X)                                                                \
    X(void, roctxMarkA, mark, (const char *text), (, text))                         \
    X(int, roctxRangePushA, push, (const char *text), (, text))                     \
    X(int, roctxRangePop, pop, (void), ())                                          \
    X(uint64_t, roctxRangeStartA, start, (const char *text), (, text))              \
    X(void, roctxRangeStop, stop, (uint64_t range), (, range))                      \
    X(int, roctxProfilerResume, switch_profiler, (uint64_t tid), (, tid, true))     \
    X(int, roctxProfilerPause, switch_profiler, (uint64_t tid), (, tid, false))     \
    X(int, roctxNameOsThread, name_thread, (const char *name), (, name))            \
    X(int, roctxNameHipStream, name_stream, (const char *name, const void *stream), \
      (, name, stream))

enum {
    NO_TARGET = -1
};

/* Each handler from here to name_stream is entered with gt_reentry_depth raised, and lowers it
 * after the real function. So an annotation is not recorded twice when one ROCTx library passes the
 * call on to the other. `real` is NULL if neither library has the function. */

static void mark(void (*real)(const char *), const char *text) {
    if (real) {
        real(text);
    }
    gt_hook_end_passthrough();
    gt_annotate_marker(&(struct gt_annotation){&gt_roctx_domain, .record.text = gt_text_of(text)});
}

static int push(int (*real)(const char *), const char *text) {
    int result = real ? real(text) : NO_TARGET;
    gt_hook_end_passthrough();
    gt_annotate_push(&(struct gt_annotation){&gt_roctx_domain, .record.text = gt_text_of(text)});
    return result;
}

static int pop(int (*real)(void)) {
    int result = real ? real() : NO_TARGET;
    gt_hook_end_passthrough();
    gt_annotate_pop(&gt_roctx_domain);
    return result;
}

static uint64_t start(uint64_t (*real)(const char *), const char *text) {
    uint64_t range = real ? real(text) : 0;
    gt_hook_end_passthrough();
    gt_annotate_start(&(struct gt_annotation){
        &gt_roctx_domain, .record = {.range = range, .text = gt_text_of(text)}});
    return range;
}

static void stop(void (*real)(uint64_t), uint64_t range) {
    if (real) {
        real(range);
    }
    gt_hook_end_passthrough();
    gt_annotate_end(&gt_roctx_domain, range);
}

/* gtrace pauses or resumes the whole process, whichever thread `tid` names. */
static int switch_profiler(int (*real)(uint64_t), uint64_t tid, bool on) {
    int result = real ? real(tid) : NO_TARGET;
    gt_hook_end_passthrough();
    gt_annotate_profiler(on);
    return result;
}

static int name_thread(int (*real)(const char *), const char *name) {
    int result = real ? real(name) : NO_TARGET;
    gt_hook_end_passthrough();
    gt_annotate_name_thread((uint64_t)syscall(SYS_gettid), gt_text_of(name));
    return result;
}

/* Only a stream that the program created can be named. Finding a default stream would mean asking
 * HIP for the current device, which would change the program's last error. */
static struct gt_stream *created_stream(const void *handle) {
    return handle ? gt_stream_find(handle) : NULL;
}

static int name_stream(int (*real)(const char *, const void *), const char *name,
                       const void *stream) {
    int result = real ? real(name, stream) : NO_TARGET;
    gt_hook_end_passthrough();
    gt_annotate_name_stream(created_stream, stream, gt_text_of(name));
    return result;
}

/* Does what gt_hook_begin_passthrough does, for an exported hook, which cannot tell which ROCTx
 * library its caller was linked with. Returns the function that the dynamic loader would have
 * chosen. If neither library is in the global symbol scope, it returns `first`'s function, or else
 * `second`'s. `*target` caches the result. */
static void *pass_linked(_Atomic(void *) *target, struct gt_entry *first, struct gt_entry *second) {
    int saved_errno = errno;
    gt_reentry_depth++;
    if (!*target) {
        bool has_first = gt_resolve_bind(first->api) && first->in_library;
        gt_resolve_bind(second->api);
        void *next = gt_loader_find(RTLD_NEXT, first->symbol);
        *target = next ? next : has_first ? first->in_library : second->in_library;
    }
    errno = saved_errno;
    return *target;
}

static struct gt_api roctracer_api, sdk_api;

/* HOOKS defines a ROCTx function's one exported hook. It uses LOOKED_UP to define, for each of the
 * two libraries, a gt_entry and the direct hook that dlsym returns. */
/* NOLINTBEGIN(bugprone-macro-parentheses): types, parameter lists and argument lists */
#define LOOKED_UP(which, Result, symbol_, function, params, args)                           \
    static Result which##_##symbol_ params;                                                 \
    static struct gt_entry which##_##symbol_##_entry = {.api = &which##_api,                \
                                                        .symbol = #symbol_,                 \
                                                        .name = #symbol_,                   \
                                                        .linked_hook = symbol_,             \
                                                        .direct_hook = which##_##symbol_};  \
    static Result which##_##symbol_ params {                                                \
        return function(gt_hook_begin_passthrough(&which##_##symbol_##_entry,               \
                                                  (struct gt_route){NULL}) GT_UNWRAP args); \
    }

#define HOOKS(Result, symbol, function, params, args)                                            \
    GT_EXPORT Result symbol params;                                                              \
    LOOKED_UP(roctracer, Result, symbol, function, params, args)                                 \
    LOOKED_UP(sdk, Result, symbol, function, params, args)                                       \
    Result symbol params {                                                                       \
        static _Atomic(void *) target;                                                           \
        return function(pass_linked(&target, &roctracer_##symbol##_entry, &sdk_##symbol##_entry) \
                            GT_UNWRAP args);                                                     \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

FUNCTIONS(HOOKS)

#define ROCTRACER_ENTRY(Result, symbol, ...) &roctracer_##symbol##_entry,
#define SDK_ENTRY(Result, symbol, ...) &sdk_##symbol##_entry,
static struct gt_entry *const roctracer_entries[] = {FUNCTIONS(ROCTRACER_ENTRY)};
static struct gt_entry *const sdk_entries[] = {FUNCTIONS(SDK_ENTRY)};

#define API(file, entries)                                                    \
    {                                                                         \
        .vendor = GT_VENDOR_HIP, .library = (file), .first_entry = (entries), \
        .end_entry = (entries) + sizeof(entries) / sizeof(struct gt_entry *)  \
    }
static struct gt_api roctracer_api = API("libroctx64", roctracer_entries);
static struct gt_api sdk_api = API("librocprofiler-sdk-roctx", sdk_entries);

const struct gt_backend gt_roctx_backend = {"roctx", &roctracer_api};
const struct gt_backend gt_roctx_sdk_backend = {"roctx", &sdk_api};
