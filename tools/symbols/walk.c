#include "tools/symbols/walk.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/builder.h"
#include "tools/base/demangle.h"

static struct gt_binary *binary_of(struct gt_walker *walker, const struct gt_module *module,
                                   const char *trace_path) {
    struct gt_builder key = {0};
    gt_builder_printf(&key, "%s %" PRIu64 " %s", module->build_id, module->modified_unix_ns,
                      module->path);
    size_t index = gt_names_add(&walker->keys, key.data)->index;
    gt_builder_free(&key);
    walker->binaries =
        gt_reserve(walker->binaries, &walker->capacity, index + 1, sizeof(struct gt_binary *));
    if (!walker->binaries[index]) {
        walker->binaries[index] = gt_binary_open(module, trace_path);
    }
    return walker->binaries[index];
}

/* Appends the steps of one frame, one for each function inlined there, and returns the new count.
 * Code outside any module was generated at run time, and counts as a library's. */
static size_t add_frame(struct gt_walker *walker, const char *trace_path,
                        const struct gt_frame *frame, struct gt_step *steps, size_t count) {
    enum gt_code_layer code =
        frame->module ? gt_code_of_module(frame->module->path) : GT_CODE_LIBRARY;
    if (!frame->module || code == GT_CODE_RUNTIME ||
        (code != GT_CODE_OWN && !walker->names_libraries)) {
        steps[count] = (struct gt_step){.frame = frame, .code = code};
        return count + 1;
    }
    struct gt_binary *binary = binary_of(walker, frame->module, trace_path);
    const struct gt_locations *locations = gt_binary_locate(binary, frame->offset);
    for (size_t i = 0; i < locations->count && count < GT_MOST_STEPS; i++) {
        const struct gt_location *location = &locations->items[i];
        steps[count++] =
            (struct gt_step){frame, *location, code == GT_CODE_OWN ? gt_code_at(location) : code,
                             gt_binary_state(binary)};
    }
    return count;
}

/* Whether `function` is the host function that nvcc generates for the kernel with this mangled
 * name. That function has the kernel's name and line, so it does not show where the kernel was
 * launched. */
static bool is_host_function_of(const char *function, const char *kernel) {
    /* A function that is inlined and not exported may have only an unmangled name. */
    bool is_mangled = strncmp(function, "_Z", 2) == 0;
    char *own = gt_demangle_scoped(function);
    char *kernel_name = (is_mangled ? gt_demangle_scoped : gt_demangle_base)(kernel);
    size_t length = is_mangled ? strlen(own) : strcspn(own, "<.");
    bool same = strlen(kernel_name) == length && strncmp(own, kernel_name, length) == 0;
    free(own);
    free(kernel_name);
    return same;
}

/* Whether `step`, whose callee is `stub`, is a kernel's host function. nvcc's stubs show that even
 * if the launch failed, and so has no kernel. Clang has no host function: its stub is called by the
 * code that launches, which may well have the kernel's name. */
static bool is_host_function(const struct gt_step *step, const struct gt_step *stub,
                             const struct gt_kernel *kernel) {
    static const char prefix[] = "__device_stub_";
    const char *function = step->location.function;
    if (!function) {
        return false;
    }
    if (!stub || !stub->location.function || !strstr(stub->location.function, prefix)) {
        return kernel && is_host_function_of(function, kernel->name);
    }
    char *name = gt_demangle_base(stub->location.function);
    name[strcspn(name, "<.")] = '\0';
    const char *rest = strstr(name, prefix) ? strstr(name, prefix) + strlen(prefix) : "";
    /* nvcc writes __device_stub_MANGLED, and for a template __wrapper__device_stub_NAME too. */
    bool is_host = false;
    if (strncmp(name, "__wrapper", strlen("__wrapper")) == 0) {
        char *own = gt_demangle_base(function);
        own[strcspn(own, "<.")] = '\0';
        is_host = strcmp(own, rest) == 0;
        free(own);
    } else if (strncmp(rest, "_Z", 2) == 0) {
        is_host = is_host_function_of(function, rest);
    }
    free(name);
    return is_host;
}

size_t gt_walk(struct gt_walker *walker, const char *trace_path, const struct gt_frame *stack,
               const struct gt_kernel *kernel, struct gt_step steps[GT_MOST_STEPS]) {
    size_t count = 0;
    for (; stack && count < GT_MOST_STEPS; stack = stack->caller) {
        count = add_frame(walker, trace_path, stack, steps, count);
    }
    /* Drop the innermost steps that belong to the runtime. Unnamed steps of the program's own
     * modules are dropped too if a step of the runtime follows them, because in a statically linked
     * runtime only the public functions may have names. */
    size_t first = 0;
    for (size_t i = 0; i < count; i++) {
        if (steps[i].code == GT_CODE_RUNTIME) {
            first = i + 1;
        } else if (steps[i].code != GT_CODE_OWN || steps[i].location.function) {
            break;
        }
    }
    if (first < count &&
        is_host_function(&steps[first], first ? &steps[first - 1] : NULL, kernel)) {
        first++;
    }
    memmove(steps, steps + first, (count - first) * sizeof *steps);
    return count - first;
}

size_t gt_steps_under_python(const struct gt_step *steps, size_t count) {
    size_t inner = 0;
    while (inner < count &&
           !gt_is_interpreter(steps[inner].frame->module, &steps[inner].location)) {
        inner++;
    }
    return inner;
}

void gt_walker_free(struct gt_walker *walker) {
    for (size_t i = 0; i < walker->keys.count; i++) {
        gt_binary_close(walker->binaries[i]);
    }
    free(walker->binaries);
    gt_names_free(&walker->keys);
}
