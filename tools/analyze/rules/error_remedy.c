#include "tools/analyze/rules/error_remedy.h"

#include <ctype.h>
#include <string.h>

#include "tools/symbols/words.h"

enum {
    ANY_CALL = -1,
    MOST_NAME_BYTES = 96,
};

/* `errors` lists parts of errors' names, in lower case and without underscores, so that one word
 * matches both CUDA_ERROR_INVALID_VALUE and hipErrorInvalidValue. The first row that fits wins. */
static const struct remedy {
    int call_kind;
    const char *errors, *text;
    const char *on_hip; /* NULL if it is the same */
} remedies[] = {
    {GT_CALL_LAUNCH, "invalidvalue invalidconfiguration",
     "Check the launch's shape: no size may be 0, a block has at most 1,024 threads, a grid at "
     "most "
     "65,535 blocks in y and z, and over 48 KiB of dynamic shared memory must be allowed first. "
     "cudaGetLastError after a <<<...>>> launch shows such errors.",
     "Check the launch's shape: no size may be 0, a block has at most 1,024 threads, and its "
     "shared "
     "memory must fit in a compute unit. hipGetLastError after a <<<...>>> launch shows such "
     "errors."},
    {ANY_CALL, "launchoutofresources",
     "A block needs more registers or threads than the kernel can have. Launch smaller blocks, or "
     "give the block's size in __launch_bounds__.",
     NULL},
    {ANY_CALL, "cooperativelaunchtoolarge",
     "All blocks of a cooperative launch must fit on the GPU at once. Size the grid from the "
     "kernel's occupancy and the number of multiprocessors.",
     NULL},
    {ANY_CALL, "nobinaryforgpu invaliddevicefunction",
     "The program has no code for this GPU. Build it, or install a build, for this GPU's "
     "architecture; `gtrace inspect` lists what a binary has.",
     NULL},
    {ANY_CALL, "unsupportedptxversion",
     "The driver is older than the compiler. Update it, or build for this GPU's architecture, so "
     "that the driver need not compile PTX.",
     NULL},
    {ANY_CALL, "outofmemory",
     "Ask for less memory, or free some first. `gtrace stats -r memory` shows which lines hold it.",
     NULL},
    {ANY_CALL, "streamcapture capturedevent",
     "A graph was being captured, which forbids waits, most allocations, and work on the default "
     "stream. Move such calls out of the capture.",
     NULL},
    {ANY_CALL, "invalidhandle invalidresourcehandle contextisdestroyed",
     "Check that the stream, event or kernel was created, is not yet destroyed, and belongs to the "
     "current GPU.",
     NULL},
    {ANY_CALL, "nodevice errorinvaliddevice$",
     "Check the GPU's number, and that CUDA_VISIBLE_DEVICES or the container does not hide it.",
     "Check the GPU's number, and that HIP_VISIBLE_DEVICES or the container does not hide it."},
    {GT_CALL_COPY, "invalidvalue",
     "Check that both buffers are still allocated and hold that many bytes, and that the direction "
     "matches them.",
     NULL},
    {GT_CALL_FILL, "invalidvalue",
     "Check that the buffer is still allocated on the GPU, and holds that many bytes.", NULL},
    {GT_CALL_FREE, "invalidvalue invaliddevicepointer",
     "Free each block once, by the address that its allocation returned, and with the function "
     "that "
     "matches that allocation.",
     NULL},
    {ANY_CALL, "errorassert",
     "An assertion failed in a kernel, and the program's output names it. To find the launch, run "
     "with CUDA_LAUNCH_BLOCKING=1.",
     "An assertion failed in a kernel, and the program's output names it. To find the launch, run "
     "with AMD_SERIALIZE_KERNEL=3."},
    {ANY_CALL, "launchtimeout",
     "A kernel ran for longer than a GPU with a display allows. Split its work over several "
     "launches.",
     NULL},
    {ANY_CALL, "uncorrectable notcorrectable",
     "The hardware failed, not the program. Check the system's log, and try another GPU.", NULL},
};

/* For the faults that have no row. */
static const struct remedy for_faults = {
    .text =
        "Find the kernel that faulted: `gtrace stats` names the first work that did not finish, "
        "and compute-sanitizer the access.",
    .on_hip =
        "Find the kernel that faulted: `gtrace stats` names the first work that did not finish."};

static const char *text_of(const struct remedy *remedy, enum gt_vendor vendor) {
    return vendor == GT_VENDOR_HIP && remedy->on_hip ? remedy->on_hip : remedy->text;
}

const char *gt_error_remedy(const struct gt_function *function, const struct gt_result *result) {
    char name[MOST_NAME_BYTES] = "";
    size_t length = 0;
    for (const char *from = result->name; *from && length < sizeof name - 2; from++) {
        if (*from != '_') {
            name[length++] = (char)tolower((unsigned char)*from);
        }
    }
    name[length] = '$'; /* lets a word match only the end of a name */
    for (size_t i = 0; i < sizeof remedies / sizeof *remedies; i++) {
        const struct remedy *remedy = &remedies[i];
        if ((remedy->call_kind == ANY_CALL || remedy->call_kind == (int)function->kind) &&
            gt_words_within(name, remedy->errors)) {
            return text_of(remedy, function->vendor);
        }
    }
    return result->meaning == GT_MEANS_FAULT ? text_of(&for_faults, function->vendor) : NULL;
}
