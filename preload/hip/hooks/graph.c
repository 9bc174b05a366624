/* Hooks for launching graphs, and for the calls that decide what a launch runs. hip/hook.h explains
 * the rows. */
#include "preload/base/config.h"
#include "preload/hip/graph_execs.h"
#include "preload/hip/graph_transfers.h"
#include "preload/hip/hook.h"
#include "preload/hook/capturing.h"

enum {
    /* HIP 6.3 accepts hipGraphExecNodeSetParams, but may go on running the old node. */
    FIRST_GENERIC_UPDATE_VERSION = 60400000,
};

/* The layout of hipMemsetParams before HIP 7. */
struct old_fill {
    void *to;
    unsigned element_bytes;
    size_t height, pitch;
    unsigned value;
    size_t width;
};

/* Its layout from HIP 7 on, and that of HIP_MEMSET_NODE_PARAMS. */
struct fill {
    void *to;
    size_t pitch;
    unsigned value, element_bytes;
    size_t width, height;
};

/* The layout of hipGraphNodeParams, which headers before HIP 6.1 lack. */
struct node_params {
    enum gt_hip_node_type type;
    int reserved[3];
    union {
        hipKernelNodeParams kernel;
        struct {
            int flags, reserved[3];
            hipMemcpy3DParms params;
        } copy;
        struct fill fill;
        hipGraph_t child;
    };
};

static struct gt_rec_node driver_fill(const struct fill *p) {
    return gt_hip_fill_node(gt_hip_pointer_operand(p->to), p->width * p->height * p->element_bytes);
}

static struct gt_rec_node runtime_fill(const void *params) {
    const struct old_fill *p = params;
    return gt_hip_major() >= 7 ? driver_fill(params)
                               : gt_hip_fill_node(gt_hip_pointer_operand(p->to),
                                                  p->width * p->height * p->element_bytes);
}

static struct gt_rec_node copy_between(struct gt_operand to, struct gt_operand from, size_t bytes) {
    return gt_hip_copy_node((struct gt_hip_copy){to, from, bytes});
}

static struct gt_rec_node copy_3d(const hipMemcpy3DParms *p) {
    struct gt_hip_copy copy = gt_hip_copy_3d(p);
    copy.bytes *= gt_hip_element_bytes(p->srcArray ? p->srcArray : p->dstArray);
    return gt_hip_copy_node(copy);
}

static bool is_transfer(const struct node_params *p) {
    return p->type == GT_HIP_NODE_COPY || p->type == GT_HIP_NODE_FILL;
}

static struct gt_rec_node transfer_of(const struct node_params *p) {
    return p->type == GT_HIP_NODE_COPY ? copy_3d(&p->copy.params) : runtime_fill(&p->fill);
}

static void add_transfer(struct gt_hook_call *c, hipGraph_t graph, hipGraphNode_t node,
                         struct gt_rec_node work) {
    gt_hip_transfers_set(graph, node, work);
    gt_capturing_add_node(c, graph, node, work.kind);
}

static void add_any(struct gt_hook_call *c, hipGraph_t graph, hipGraphNode_t node,
                    const struct node_params *p) {
    if (is_transfer(p)) {
        add_transfer(c, graph, node, transfer_of(p));
    } else if (p->type == GT_HIP_NODE_KERNEL) {
        gt_capturing_add_node(c, graph, node, GT_NODE_KERNEL);
    } else if (p->type == GT_HIP_NODE_GRAPH) {
        gt_hip_child_added(c, graph, node, p->child);
    }
}

static void set_any(struct gt_hook_call *c, hipGraphExec_t exec, hipGraphNode_t node,
                    const struct node_params *p) {
    if (gt_hip_version() < FIRST_GENERIC_UPDATE_VERSION) {
        gt_hip_exec_lose_track(exec);
    } else if (is_transfer(p)) {
        gt_hip_exec_set_work(exec, node, transfer_of(p));
    } else if (p->type == GT_HIP_NODE_KERNEL) {
        gt_hip_exec_set_work(exec, node, gt_hip_kernel_node(c, &p->kernel));
    } else if (p->type == GT_HIP_NODE_GRAPH) {
        gt_hip_exec_set_child(c, exec, node, p->child);
    }
}

/* The runtime changes the nodes one by one, and does not undo that if it refuses a later one. */
static void finish_update(struct gt_hook_call *c) {
    if (c->result == hipErrorGraphExecUpdateFailure) {
        gt_hip_exec_lose_track(c->exec);
    }
}

static void queue_launch(struct gt_hook_call *c, hipGraphExec_t exec, hipStream_t stream) {
    c->request.key = c->plan = gt_hip_exec_plan(exec);
    gt_hook_queue(c, stream, GT_WORK_STARTS_IN_CALL, 1);
}

static void add_launch(struct gt_hook_call *c, hipGraphExec_t exec) {
    gt_hook_add_graph(c, exec, c->plan,
                      gt_config.started_mode == GT_MODE_OFF ? GT_NODES_NOT_ASKED
                                                            : GT_NODES_UNSUPPORTED);
}

/* clang-format off */
GT_HIP_HOOK_SPT(GraphLaunch, GRAPH, (hipGraphExec_t exec, hipStream_t stream), (exec, stream),
    queue_launch(c, exec, stream), add_launch(c, exec))
GT_HIP_HOOK_UNCHECKED(GraphUpload, WAIT, (hipGraphExec_t exec, hipStream_t stream), (exec, stream),
    NOTHING, WAITS(OTHER, exec))

#define INSTANTIATES (CREATES(GRAPH, *out), gt_hip_exec_created(c, *out, graph))
GT_HIP_HOOK(GraphInstantiate, LIFE,
    (hipGraphExec_t *out, hipGraph_t graph, hipGraphNode_t *bad, char *log, size_t log_bytes),
    (out, graph, bad, log, log_bytes), NOTHING, INSTANTIATES)
GT_HIP_HOOK(GraphInstantiateWithFlags, LIFE,
    (hipGraphExec_t *out, hipGraph_t graph, unsigned long long flags), (out, graph, flags),
    NOTHING, INSTANTIATES)
GT_HIP_HOOK_UNCHECKED(GraphInstantiateWithParams, LIFE,
    (hipGraphExec_t *out, hipGraph_t graph, void *params), (out, graph, params),
    NOTHING, INSTANTIATES)
GT_HIP_HOOK(GraphExecDestroy, LIFE, (hipGraphExec_t exec), (exec),
    gt_hip_exec_end(exec), DESTROYS(GRAPH, exec))

GT_HIP_HOOK(GraphCreate, OTHER, (hipGraph_t *out, unsigned flags), (out, flags),
    NOTHING, gt_node_places_begin(*out, NULL))
GT_HIP_HOOK(GraphClone, OTHER, (hipGraph_t *out, hipGraph_t graph), (out, graph),
    NOTHING, gt_hip_graph_cloned(c, *out, *out, graph))
GT_HIP_HOOK(GraphDestroy, OTHER, (hipGraph_t graph), (graph),
    (gt_hip_transfers_forget_graph(graph), gt_node_places_end(graph)), NOTHING)
GT_HIP_HOOK(GraphDestroyNode, OTHER, (hipGraphNode_t node), (node),
    gt_hip_transfers_forget_node(node), NOTHING)

/* The rows of the functions that add a node, change it in a graph, and change it in an executable.
 * `params` and `args` are those that follow the ones that all such functions have. */
#define ADDS(HOOK, Name, params, args, after)                                                      \
HOOK(Name, OTHER, (hipGraphNode_t *out, hipGraph_t graph, const hipGraphNode_t *dependencies,      \
    size_t count, GT_UNWRAP params), (out, graph, dependencies, count, GT_UNWRAP args),            \
    NOTHING, after)
#define SETS(HOOK, Name, params, args, after)                                                      \
HOOK(Name, OTHER, (hipGraphNode_t node, GT_UNWRAP params), (node, GT_UNWRAP args), NOTHING, after)
#define EXEC_SETS(HOOK, Name, params, args, after)                                                 \
HOOK(Name, OTHER, (hipGraphExec_t exec, hipGraphNode_t node, GT_UNWRAP params),                    \
    (exec, node, GT_UNWRAP args), NOTHING, after)
#define ADDED(work) add_transfer(c, graph, *out, work)
#define SET(work) gt_hip_transfers_set(NULL, node, work)
#define EXEC_SET(work) gt_hip_exec_set_work(exec, node, work)

/* All three rows for one kind of copy or memset. HIP 5.2 lacks a const in one of the 3D copy's. */
#define TRANSFER(HOOK, Type, Suffix, params, args, work)                                           \
ADDS(HOOK, GraphAdd##Type##Node##Suffix, params, args, ADDED(work))                                \
SETS(HOOK, Graph##Type##NodeSetParams##Suffix, params, args, SET(work))                            \
EXEC_SETS(HOOK, GraphExec##Type##NodeSetParams##Suffix, params, args, EXEC_SET(work))
#define AT(pointer) gt_hip_pointer_operand(pointer)

TRANSFER(GT_HIP_HOOK_UNCHECKED, Memcpy, , (const hipMemcpy3DParms *p), (p), copy_3d(p))
TRANSFER(GT_HIP_HOOK, Memcpy, 1D, (void *to, const void *from, size_t bytes, hipMemcpyKind kind),
    (to, from, bytes, kind), copy_between(AT(to), AT(from), bytes))
TRANSFER(GT_HIP_HOOK, Memcpy, FromSymbol,
    (void *to, const void *from, size_t bytes, size_t offset, hipMemcpyKind kind),
    (to, from, bytes, offset, kind), copy_between(AT(to), gt_hip_symbol_operand(from), bytes))
TRANSFER(GT_HIP_HOOK, Memcpy, ToSymbol,
    (const void *to, const void *from, size_t bytes, size_t offset, hipMemcpyKind kind),
    (to, from, bytes, offset, kind), copy_between(gt_hip_symbol_operand(to), AT(from), bytes))
TRANSFER(GT_HIP_HOOK, Memset, , (const hipMemsetParams *p), (p), runtime_fill(p))

#define DRIVER_COPY gt_hip_copy_node(gt_hip_driver_copy_3d(p))
ADDS(GT_HIP_HOOK_UNCHECKED, DrvGraphAddMemcpyNode, (const void *p, void *context), (p, context),
    ADDED(DRIVER_COPY))
SETS(GT_HIP_HOOK_UNCHECKED, DrvGraphMemcpyNodeSetParams, (const void *p), (p), SET(DRIVER_COPY))
EXEC_SETS(GT_HIP_HOOK_UNCHECKED, DrvGraphExecMemcpyNodeSetParams, (const void *p, void *context),
    (p, context), EXEC_SET(DRIVER_COPY))
ADDS(GT_HIP_HOOK_UNCHECKED, DrvGraphAddMemsetNode, (const struct fill *p, void *context),
    (p, context), ADDED(driver_fill(p)))
EXEC_SETS(GT_HIP_HOOK_UNCHECKED, DrvGraphExecMemsetNodeSetParams,
    (const struct fill *p, void *context), (p, context), EXEC_SET(driver_fill(p)))

ADDS(GT_HIP_HOOK_UNCHECKED, GraphAddNode, (struct node_params *p), (p), add_any(c, graph, *out, p))
SETS(GT_HIP_HOOK_UNCHECKED, GraphNodeSetParams, (struct node_params *p), (p),
    is_transfer(p) ? SET(transfer_of(p))
    : p->type == GT_HIP_NODE_GRAPH ? gt_hip_child_added(c, NULL, node, p->child) : NOTHING)
EXEC_SETS(GT_HIP_HOOK_UNCHECKED, GraphExecNodeSetParams, (struct node_params *p), (p),
    set_any(c, exec, node, p))

ADDS(GT_HIP_HOOK, GraphAddKernelNode, (const hipKernelNodeParams *p), (p),
    gt_capturing_add_node(c, graph, *out, GT_NODE_KERNEL))
ADDS(GT_HIP_HOOK, GraphAddChildGraphNode, (hipGraph_t child), (child),
    gt_hip_child_added(c, graph, *out, child))
EXEC_SETS(GT_HIP_HOOK, GraphExecChildGraphNodeSetParams, (hipGraph_t child), (child),
    gt_hip_exec_set_child(c, exec, node, child))
EXEC_SETS(GT_HIP_HOOK, GraphExecKernelNodeSetParams, (const hipKernelNodeParams *p), (p),
    EXEC_SET(gt_hip_kernel_node(c, p)))
EXEC_SETS(GT_HIP_HOOK_UNCHECKED, GraphNodeSetEnabled, (unsigned enabled), (enabled),
    gt_hip_exec_set_enabled(exec, node, enabled))
GT_HIP_HOOK(GraphExecUpdate, OTHER,
    (hipGraphExec_t exec, hipGraph_t graph, hipGraphNode_t *bad, hipGraphExecUpdateResult *result),
    (exec, graph, bad, result),
    (c->exec = exec, c->finally = finish_update), gt_hip_exec_update(c, exec, graph))
/* clang-format on */
