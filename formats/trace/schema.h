/* The trace's record types and their fields. docs/format.md says what each one means.
 *
 * Type numbers, field positions and enum values are the format: add at the end, never reorder.
 * Every number is a uint64_t, coded in one of three ways:
 *   PLAIN  as it is
 *   DELTA  as the difference from the same field of the previous record of that type
 *   REF    as it is; the id of an earlier definition, or 0 for none
 */
#ifndef GT_FORMATS_TRACE_SCHEMA_H
#define GT_FORMATS_TRACE_SCHEMA_H

/* clang-format off */

/* X(number, TYPE, member, role) */
#define GT_RECORD_TYPES(X)                      \
    X(1, PROCESS, process, STANDING)            \
    X(2, UNSEEN, unseen, STANDING)              \
    X(3, FUNCTION, function, DEFINITION)        \
    X(4, RESULT, result, DEFINITION)            \
    X(5, THREAD, thread, DEFINITION)            \
    X(6, DEVICE, device, DEFINITION)            \
    X(7, CALIBRATION, calibration, DEFINITION)  \
    X(8, CONTEXT, context, DEFINITION)          \
    X(9, STREAM, stream, DEFINITION)            \
    X(10, KERNEL, kernel, DEFINITION)           \
    X(11, RETIRE, retire, EVENT)                \
    X(12, CALL, call, EVENT)                    \
    X(13, OPEN_CALL, open_call, EVENT)          \
    X(14, WORK, work, EVENT)                    \
    X(15, LAUNCH, launch, EVENT)                \
    X(16, COPY, copy, EVENT)                    \
    X(17, FILL, fill, EVENT)                    \
    X(18, PREFETCH, prefetch, EVENT)            \
    X(19, GRAPH, graph, EVENT)                  \
    X(20, WAIT, wait, EVENT)                    \
    X(21, SIGNAL, signal, EVENT)                \
    X(22, SYNC, sync, EVENT)                    \
    X(23, ALLOC, alloc, EVENT)                  \
    X(24, FREE, free, EVENT)                    \
    X(25, LIFE, life, EVENT)                    \
    X(26, MARK, mark, EVENT)                    \
    X(27, ANCHOR, anchor, EVENT)                \
    X(28, FAULT, fault, EVENT)                  \
    X(29, DRAINED, drained, EVENT)              \
    X(30, GAP, gap, EVENT)                      \
    X(31, PLAN, plan, DEFINITION)               \
    X(32, NODE, node, DEFINITION)               \
    X(33, DOMAIN, domain, DEFINITION)           \
    X(34, ANNOTATION, annotation, EVENT)        \
    X(35, NAME, name, STANDING)                 \
    X(36, WINDOW, window, EVENT)                \
    X(37, MODULE, module, DEFINITION)           \
    X(38, FRAME, frame, DEFINITION)             \
    X(39, METRIC, metric, DEFINITION)           \
    X(40, REPLAY, replay, EVENT)                \
    X(41, VALUE, value, EVENT)                  \
    X(42, STAMP, stamp, EVENT)                  \
    X(43, STAMP_ANCHOR, stamp_anchor, EVENT)    \
    X(44, CODE, code, DEFINITION)               \
    X(45, PYTHON_FRAME, python_frame, DEFINITION) \
    X(46, OPERATOR, torch_operator, DEFINITION) \
    X(47, ORIGIN, origin, DEFINITION)           \
    X(48, TENSOR_TOTALS, tensor_totals, DEFINITION) \
    X(49, SNAPSHOT, snapshot, DEFINITION)       \
    X(50, HOLDER, holder, DEFINITION)           \
    X(51, PYTHON_PROBLEM, python_problem, STANDING) \
    X(52, COMMUNICATOR, communicator, DEFINITION) \
    X(53, COLLECTIVE_CALL, collective_call, EVENT) \
    X(54, COLLECTIVE, collective, EVENT)        \
    X(55, BATCH_WORK, batch_work, EVENT)        \
    X(56, BATCH_END, batch_end, EVENT) \
    X(57, MODE, mode, STANDING)                 \
    X(58, PART, part, STANDING)                 \
    X(59, SPAN, span, EVENT)                    \
    X(60, NODE_TIMES, node_times, EVENT)        \
    X(61, OMITTED, omitted, EVENT)              \
    X(62, WALL_CLOCK, wall_clock, EVENT)

/* N(name, coding) is a number and T(name) a text; texts come last. */
#define GT_FIELDS_PROCESS(N, T)                                                                  \
    N(id, PLAIN) N(pid, PLAIN) N(parent_pid, PLAIN) N(rank_plus_1, PLAIN) N(origin_ns, PLAIN)    \
    N(origin_unix_ns, PLAIN) N(max_bytes, PLAIN) N(timing_mode, PLAIN) N(clock, PLAIN)           \
    N(backtrace, PLAIN) N(name_number, PLAIN) T(command) T(host) T(writer)
#define GT_FIELDS_UNSEEN(N, T) N(id, PLAIN) N(version, PLAIN) T(name)
#define GT_FIELDS_FUNCTION(N, T) N(id, PLAIN) N(vendor, PLAIN) N(layer, PLAIN) N(kind, PLAIN) T(name)
#define GT_FIELDS_RESULT(N, T) N(id, PLAIN) N(code, PLAIN) N(meaning, PLAIN) T(name)
#define GT_FIELDS_THREAD(N, T) N(id, PLAIN) N(tid, PLAIN) T(name)
#define GT_FIELDS_DEVICE(N, T)                                                                   \
    N(id, PLAIN) N(vendor, PLAIN) N(ordinal, PLAIN) N(driver_version, PLAIN)                     \
    N(arch_major, PLAIN) N(arch_minor, PLAIN) N(memory_bytes, PLAIN) N(processors, PLAIN)        \
    N(clock_khz, PLAIN) N(memory_clock_khz, PLAIN) N(memory_bus_bits, PLAIN) N(l2_bytes, PLAIN)  \
    N(copy_engines, PLAIN) N(warp_threads, PLAIN) N(block_threads, PLAIN)                        \
    N(block_registers, PLAIN) N(block_shared_bytes, PLAIN) N(block_shared_optin_bytes, PLAIN)    \
    N(block_shared_reserved_bytes, PLAIN) N(processor_threads, PLAIN) N(processor_blocks, PLAIN) \
    N(processor_registers, PLAIN) N(processor_shared_bytes, PLAIN) N(constant_bytes, PLAIN)      \
    T(name) T(uuid) T(bus_id)
#define GT_FIELDS_CALIBRATION(N, T)                                                              \
    N(id, PLAIN) N(measured, PLAIN) N(start_ns, PLAIN) N(duration_ns, PLAIN) N(spin_ns, PLAIN)   \
    N(busy_ns, PLAIN) N(idle_ns, PLAIN) N(event_busy_ns, PLAIN) N(event_idle_ns, PLAIN)          \
    N(unmarked_ns, PLAIN) N(gated_ns, PLAIN) N(node_ns, PLAIN) N(blocking_ns, PLAIN)             \
    N(anchor_width_ns, PLAIN) N(stamp_busy_ns, PLAIN) N(stamp_idle_ns, PLAIN)                    \
    N(stamp_opened_ns, PLAIN) N(stamp_node_ns, PLAIN) N(stamp_beside_ns, PLAIN)
#define GT_FIELDS_CONTEXT(N, T)                                                                  \
    N(id, PLAIN) N(device, REF) N(calibration, REF) N(number, PLAIN) N(kind, PLAIN)
#define GT_FIELDS_STREAM(N, T)                                                                   \
    N(id, PLAIN) N(context, REF) N(number, PLAIN) N(kind, PLAIN) N(priority, PLAIN)
#define GT_FIELDS_KERNEL(N, T)                                                                   \
    N(id, PLAIN) N(registers, PLAIN) N(static_shared_bytes, PLAIN) N(local_bytes, PLAIN)         \
    N(carveout_plus_1, PLAIN) N(cache_config_plus_1, PLAIN) N(most_blocks, PLAIN)                \
    N(cluster_blocks, PLAIN) T(name) T(target)
#define GT_FIELDS_RETIRE(N, T) N(id, PLAIN)
#define GT_FIELDS_CALL(N, T)                                                                     \
    N(id, DELTA) N(thread, REF) N(function, REF) N(start_ns, DELTA) N(duration_ns, PLAIN)        \
    N(result, REF) N(stack, REF) N(origin, REF)
#define GT_FIELDS_OPEN_CALL(N, T)                                                                \
    N(id, DELTA) N(thread, REF) N(function, REF) N(start_ns, DELTA) N(origin, REF) N(stack, REF)
#define GT_FIELDS_WORK(N, T)                                                                     \
    N(call, DELTA) N(stream, REF) N(operations, PLAIN) N(timing, PLAIN) N(flags, PLAIN)          \
    N(stall_ns, PLAIN)
#define GT_FIELDS_LAUNCH(N, T)                                                                   \
    N(call, DELTA) N(kernel, REF) N(grid_x, PLAIN) N(grid_y, PLAIN) N(grid_z, PLAIN)             \
    N(block_x, PLAIN) N(block_y, PLAIN) N(block_z, PLAIN) N(dynamic_shared_bytes, PLAIN)         \
    N(flags, PLAIN) N(cluster_x, PLAIN) N(cluster_y, PLAIN) N(cluster_z, PLAIN)
#define GT_FIELDS_COPY(N, T)                                                                     \
    N(call, DELTA) N(bytes, PLAIN) N(from_kind, PLAIN) N(to_kind, PLAIN) N(from, PLAIN)          \
    N(to, PLAIN) N(from_device_plus_1, PLAIN) N(to_device_plus_1, PLAIN)
#define GT_FIELDS_FILL(N, T)                                                                     \
    N(call, DELTA) N(bytes, PLAIN) N(kind, PLAIN) N(address, PLAIN) N(value, PLAIN)
#define GT_FIELDS_PREFETCH(N, T)                                                                 \
    N(call, DELTA) N(bytes, PLAIN) N(address, PLAIN) N(device_plus_1, PLAIN)
#define GT_FIELDS_GRAPH(N, T) N(call, DELTA) N(handle, PLAIN) N(plan, REF) N(node_timing, PLAIN)
#define GT_FIELDS_WAIT(N, T) N(call, DELTA) N(stream, REF) N(kind, PLAIN) N(handle, PLAIN)
#define GT_FIELDS_SIGNAL(N, T) N(call, DELTA) N(stream, REF) N(event, PLAIN)
#define GT_FIELDS_SYNC(N, T) N(call, DELTA) N(context, REF) N(stream, REF) N(event, PLAIN)
#define GT_FIELDS_ALLOC(N, T)                                                                    \
    N(call, DELTA) N(kind, PLAIN) N(address, PLAIN) N(bytes, PLAIN) N(context, REF)              \
    N(stream, REF) N(device_plus_1, PLAIN) N(stack, REF) N(origin, REF)
#define GT_FIELDS_FREE(N, T)                                                                     \
    N(call, DELTA) N(kind, PLAIN) N(address, PLAIN) N(bytes, PLAIN) N(stream, REF)
#define GT_FIELDS_LIFE(N, T)                                                                     \
    N(call, DELTA) N(object, PLAIN) N(ended, PLAIN) N(handle, PLAIN) N(definition, REF)
#define GT_FIELDS_MARK(N, T) N(call, DELTA) N(role, PLAIN) N(gpu_ns, DELTA)
#define GT_FIELDS_ANCHOR(N, T)                                                                   \
    N(context, REF) N(gpu_ns, DELTA) N(host_ns, DELTA) N(width_ns, PLAIN)
#define GT_FIELDS_FAULT(N, T) N(context, REF) N(result, REF) N(host_ns, PLAIN)
#define GT_FIELDS_DRAINED(N, T) N(buffer, PLAIN) N(position, PLAIN)
#define GT_FIELDS_GAP(N, T) N(frames, PLAIN)
#define GT_FIELDS_PLAN(N, T) N(id, PLAIN) N(nodes, PLAIN) N(marks, PLAIN) N(flags, PLAIN)
#define GT_FIELDS_NODE(N, T)                                                                     \
    N(id, PLAIN) N(plan, REF) N(kind, PLAIN) N(start_mark, PLAIN) N(end_mark, PLAIN)             \
    N(kernel, REF) N(grid_x, PLAIN) N(grid_y, PLAIN) N(grid_z, PLAIN) N(block_x, PLAIN)          \
    N(block_y, PLAIN) N(block_z, PLAIN) N(dynamic_shared_bytes, PLAIN) N(bytes, PLAIN)           \
    N(from_kind, PLAIN) N(to_kind, PLAIN) N(from_device_plus_1, PLAIN)                         \
    N(to_device_plus_1, PLAIN) N(starts_beside, PLAIN) N(stack, REF) N(origin, REF)             \
    N(collectives, PLAIN)
#define GT_FIELDS_DOMAIN(N, T) N(id, PLAIN) N(vendor, PLAIN) T(name)
#define GT_FIELDS_ANNOTATION(N, T)                                                               \
    N(thread, REF) N(kind, PLAIN) N(host_ns, DELTA) N(domain, REF) N(range, DELTA)               \
    N(category, PLAIN) N(color_plus_1, PLAIN) N(payload_kind, PLAIN) N(payload, PLAIN) T(text)
#define GT_FIELDS_NAME(N, T) N(id, PLAIN) N(named, PLAIN) N(key, PLAIN) N(domain, REF) T(text)
#define GT_FIELDS_WINDOW(N, T) N(opened, PLAIN) N(host_ns, PLAIN)
#define GT_FIELDS_WALL_CLOCK(N, T) N(host_ns, PLAIN) N(unix_ns, PLAIN)
#define GT_FIELDS_MODULE(N, T)                                                                   \
    N(id, PLAIN) N(file_bytes, PLAIN) N(modified_unix_ns, PLAIN) T(path) T(build_id)
#define GT_FIELDS_FRAME(N, T) N(id, DELTA) N(caller, REF) N(module, REF) N(offset, PLAIN)
#define GT_FIELDS_METRIC(N, T) N(id, PLAIN) N(wish, PLAIN) T(name) T(unit)
#define GT_FIELDS_REPLAY(N, T) N(call, DELTA) N(passes, PLAIN) N(sections, PLAIN) N(values, PLAIN)
#define GT_FIELDS_VALUE(N, T) N(call, DELTA) N(metric, REF) N(bits, PLAIN)
#define GT_FIELDS_STAMP GT_FIELDS_MARK
#define GT_FIELDS_STAMP_ANCHOR GT_FIELDS_ANCHOR
#define GT_FIELDS_CODE(N, T) N(id, PLAIN) T(file) T(name)
#define GT_FIELDS_PYTHON_FRAME(N, T) N(id, DELTA) N(caller, REF) N(code, REF) N(line, PLAIN)
#define GT_FIELDS_PYTHON_PROBLEM(N, T) N(id, PLAIN) N(problem, PLAIN) N(version, PLAIN)
#define GT_FIELDS_OPERATOR(N, T) N(id, PLAIN) T(name)
#define GT_FIELDS_ORIGIN(N, T)                                                                   \
    N(id, DELTA) N(python, REF) N(torch_operator, REF) N(node, REF) N(forward, REF)              \
    N(backward, REF) N(backward_thread, REF)
#define GT_FIELDS_TENSOR_TOTALS(N, T)                                                            \
    N(id, PLAIN) N(ordinal, PLAIN) N(allocations, PLAIN) N(frees, PLAIN)                         \
    N(allocated_bytes, PLAIN) N(most_reserved_bytes, PLAIN) N(most_reserved_ns, PLAIN)           \
    N(errors, PLAIN) N(survived_errors, PLAIN)
#define GT_FIELDS_SNAPSHOT(N, T)                                                                 \
    N(id, PLAIN) N(ordinal, PLAIN) N(host_ns, PLAIN) N(bytes, PLAIN) N(reserved_bytes, PLAIN)    \
    N(allocations, PLAIN) N(error, PLAIN) N(request_bytes, PLAIN) N(origin, REF)                 \
    N(first_request_bytes, PLAIN) N(larger_requests, PLAIN)
#define GT_FIELDS_HOLDER(N, T)                                                                   \
    N(id, DELTA) N(snapshot, REF) N(origin, REF) N(bytes, PLAIN) N(tensors, PLAIN)               \
    N(earlier_tensors, PLAIN) N(rise_start, PLAIN) N(rise_end, PLAIN) N(rise_start_ns, PLAIN)
#define GT_FIELDS_COMMUNICATOR(N, T)                                                             \
    N(id, PLAIN) N(identity, PLAIN) N(ranks, PLAIN) N(rank, PLAIN) N(vendor, PLAIN)              \
    N(version, PLAIN) N(alias, PLAIN) N(seed, PLAIN) N(scale, PLAIN)
#define GT_FIELDS_COLLECTIVE_CALL GT_FIELDS_CALL
#define GT_FIELDS_COLLECTIVE(N, T)                                                               \
    N(id, DELTA) N(batch, DELTA) N(communicator, REF) N(kind, PLAIN) N(sequence, DELTA)          \
    N(count, PLAIN) N(data_type, PLAIN) N(reduction, PLAIN) N(peer_plus_1, PLAIN)                \
    N(stream, PLAIN) N(thread, REF) N(function, REF) N(start_ns, DELTA) N(stack, REF)            \
    N(origin, REF) N(graph_call, DELTA)
#define GT_FIELDS_BATCH_WORK(N, T) N(call, DELTA) N(batch, DELTA) N(node_plus_1, PLAIN)
#define GT_FIELDS_BATCH_END(N, T)                                                                \
    N(batch, DELTA) N(works, PLAIN) N(result, REF) N(has_muted_work, PLAIN)
#define GT_FIELDS_MODE(N, T)                                                                     \
    N(id, PLAIN) N(host_ns, PLAIN) N(timing_mode, PLAIN) N(backtrace, PLAIN) N(python, PLAIN)    \
    N(recording, PLAIN) N(changed, PLAIN)
#define GT_FIELDS_PART(N, T)                                                                     \
    N(id, PLAIN) N(start_ns, PLAIN) N(end_ns, PLAIN) N(ends_early, PLAIN) N(health, PLAIN)       \
    N(stalled_ns, PLAIN) N(was_cut, PLAIN) N(lacked_buffers, PLAIN) N(losses, PLAIN)             \
    N(damaged_chunks, PLAIN)
#define GT_FIELDS_SPAN(N, T)                                                                     \
    N(call, DELTA) N(quality, PLAIN) N(is_over, PLAIN) N(start_ns, DELTA)                        \
    N(duration_plus_1, PLAIN) N(inferred_ns, PLAIN) N(staging_ns, PLAIN)                         \
    N(staging_delay_ns, PLAIN) N(has_run_before, PLAIN)
#define GT_FIELDS_NODE_TIMES(N, T)                                                               \
    N(call, DELTA) N(is_after, PLAIN) N(samples, PLAIN) N(older, PLAIN) N(newer, PLAIN)          \
    N(variation, PLAIN)
#define GT_FIELDS_OMITTED(N, T) N(ranges, PLAIN) N(until_ns, PLAIN)

/* clang-format on */

enum gt_vendor {
    GT_VENDOR_CUDA = 1,
    GT_VENDOR_HIP,
};

enum gt_layer {
    GT_LAYER_RUNTIME,
    GT_LAYER_DRIVER,
    GT_LAYER_COLLECTIVES, /* NCCL or RCCL */
};

/* The purpose of an API function, so that reports need not know each vendor's function names. */
enum gt_call_kind {
    GT_CALL_OTHER,
    GT_CALL_LAUNCH,
    GT_CALL_COPY,
    GT_CALL_FILL,
    GT_CALL_PREFETCH,
    GT_CALL_GRAPH,
    GT_CALL_ALLOC,
    GT_CALL_FREE,
    GT_CALL_SYNC,
    GT_CALL_QUERY,
    GT_CALL_WAIT,
    GT_CALL_SIGNAL,
    GT_CALL_LIFE,
};

enum gt_meaning {
    GT_MEANS_ERROR,
    GT_MEANS_ANSWER, /* "not ready", "not found": a reply to a question, not a failure */
    GT_MEANS_FAULT,  /* the GPU faulted, and the context is lost */
};

enum gt_context_kind {
    GT_CONTEXT_PRIMARY,
    GT_CONTEXT_CREATED,
    GT_CONTEXT_GREEN,
};

enum gt_stream_kind {
    GT_STREAM_LEGACY,
    GT_STREAM_PER_THREAD,
    GT_STREAM_BLOCKING,
    GT_STREAM_NON_BLOCKING,
};

enum gt_timing_mode {
    GT_MODE_EVENTS,
    GT_MODE_OFF,
    GT_MODE_ALL,
    GT_MODE_PRECISE,
    GT_MODE_SAMPLED,
    GT_MODE_STAMPS,
    GT_MODE_COUNT,
};

/* Why some calls have no Python stack. */
enum gt_python_problem {
    GT_PYTHON_UNKNOWN_VERSION,
    GT_PYTHON_BAD_LAYOUT,
    GT_PYTHON_NOT_CPYTHON,
    GT_PYTHON_SUBINTERPRETERS,
    GT_PYTHON_TOO_MANY_STACKS,
    GT_PYTHON_PROBLEMS
};

/* Which calls have their stacks recorded. */
enum gt_backtrace {
    GT_BACKTRACE_NONE,
    GT_BACKTRACE_AUTO,
    GT_BACKTRACE_ALL,
};

/* Whether a process records its calls. */
enum gt_recording {
    GT_RECORDING_ON,
    GT_RECORDING_PAUSED,
    GT_RECORDING_SCHEDULED, /* when --delay, --duration and --capture-range say so */
};

/* What can change while a process runs. A MODE record's `changed` field has the bit 1 << setting
 * for each that differs from what the process was started with. */
enum gt_setting {
    GT_SETTING_TIMING,    /* a gt_timing_mode */
    GT_SETTING_BACKTRACE, /* a gt_backtrace */
    GT_SETTING_PYTHON,    /* 1 if calls get Python stacks, else 0 */
    GT_SETTING_RECORDING, /* a gt_recording */
    GT_SETTINGS,
};

/* Whether an end mark follows the work. Each GT_UNTIMED value is a reason why none does. */
enum gt_timing_status {
    GT_TIMED,
    GT_UNTIMED_OFF,       /* timing was turned off */
    GT_UNTIMED_POOL,      /* the pool of marks was empty */
    GT_UNTIMED_REFUSED,   /* the driver refused a call that timing needs */
    GT_UNTIMED_CLOSING,   /* the process or the context was ending */
    GT_UNTIMED_UNSAMPLED, /* --timing=sampled did not choose to time the work */
    GT_UNTIMED_ONE_QUEUE, /* the streams shared one hardware queue */
    /* The work's end mark may be recorded late or, if later work joins it in a chain, follow that
     * work. */
    GT_UNTIMED_CHAIN,
    GT_UNTIMED_REPLAYED, /* the kernel was replayed to read hardware counters */
    GT_UNTIMED_OVERLAP,  /* an event would have kept a dependent launch from overlapping it */
    GT_UNTIMED_HELD,     /* the stream may have been held, and marks would have filled its queue */
    GT_TIMING_COUNT,
};

enum gt_work_flag {
    GT_WORK_BLOCKING_CALL = 1,  /* the function is not one of the asynchronous forms */
    GT_WORK_STARTS_IN_CALL = 2, /* the work may begin before the call returns */
    GT_WORK_ENDS_IN_CALL = 4,   /* the work is over when the call returns */
    GT_WORK_SHARED_STREAM = 8,  /* another thread was queueing on the stream meanwhile */
    /* A gate blocked the stream until the work and both its marks were queued. */
    GT_WORK_GATED = 16,
    /* The work continues a chain: no mark separates it from the work before it. */
    GT_WORK_JOINS_CHAIN = 32,
    /* The start mark is an opener, which held the stream until the work and its end mark were
     * queued. */
    GT_WORK_OPENED = 64,
    /* The work needed a start mark and got none, so it may have started later than it seems. */
    GT_WORK_LACKS_START = 128,
    /* --timing=sampled timed the work after an unusually long wait, so it is no random sample. */
    GT_WORK_IN_INCIDENT = 256,
};

enum gt_launch_flag {
    GT_LAUNCH_COOPERATIVE = 1,
    GT_LAUNCH_DEPENDENT = 2,
};

/* The values are those of CUDA's CUfunc_cache. */
enum gt_cache_config {
    GT_CACHE_PREFER_NONE,
    GT_CACHE_PREFER_SHARED,
    GT_CACHE_PREFER_L1,
    GT_CACHE_PREFER_EQUAL,
    GT_CACHE_CONFIG_COUNT,
};

enum gt_memory_kind {
    GT_MEMORY_UNKNOWN,
    GT_MEMORY_PAGEABLE,
    GT_MEMORY_PINNED,
    GT_MEMORY_DEVICE,
    GT_MEMORY_ARRAY,
    GT_MEMORY_MANAGED,
    /* Only allocations have the kinds below. */
    GT_MEMORY_REGISTERED,
    GT_MEMORY_PHYSICAL,
    GT_MEMORY_RESERVED,
    GT_MEMORY_MAPPED,
    GT_MEMORY_PHYSICAL_HOST,
};

enum gt_wait_kind {
    GT_WAIT_OTHER,
    GT_WAIT_EVENT,
    GT_WAIT_HOST_FUNCTION,
    GT_WAIT_MEMORY,
    GT_WAIT_SEMAPHORE,
};

enum gt_object {
    GT_OBJECT_CONTEXT,
    GT_OBJECT_STREAM,
    GT_OBJECT_EVENT,
    GT_OBJECT_MODULE,
    GT_OBJECT_GRAPH,
    GT_OBJECT_CAPTURE,
};

enum gt_mark_role {
    GT_MARK_END,
    GT_MARK_START,
    /* A start mark with no end mark, for work that is over when its call returns. */
    GT_MARK_START_ONLY,
    GT_MARK_NODE, /* one of the marks around a graph's nodes, which are recorded in order */
};

enum gt_node_kind {
    GT_NODE_KERNEL,
    GT_NODE_COPY,
    GT_NODE_FILL,
};

/* A plan lists the work in a graph, as NODE records. These flags say what the list omits. */
enum gt_plan_flag {
    GT_PLAN_CONDITIONAL = 1, /* the bodies of conditional nodes are not listed */
    /* Some other work is not listed, or the graph may have changed without gtrace seeing it. */
    GT_PLAN_INCOMPLETE = 2,
    /* The nodes run one after another, or the graph has branches. A plan with neither flag does not
     * say, and a reader estimates no times for its nodes. */
    GT_PLAN_SERIAL = 4,
    GT_PLAN_BRANCHES = 8,
    GT_PLAN_MAY_WAIT = 16, /* a node runs a host function, or may wait for something outside */
};

/* Whether a graph launch has marks for its nodes, or else the reason why it has none. */
enum gt_node_timing {
    GT_NODES_NOT_ASKED,
    GT_NODES_TIMED,
    GT_NODES_UNSUPPORTED, /* the graph cannot be copied with marks in it */
    GT_NODES_UNTIMED,     /* this launch of the graph got no marks */
    /* By default, some launches of a graph have marks for their nodes, and the others have none.
     * Both also have marks for the launch as a whole. */
    GT_NODES_SAMPLED,
    GT_NODES_UNSAMPLED,
    GT_NODE_TIMING_COUNT,
};

/* An annotation's `range` field pairs the start of a range with its end. For a push or a pop it is
 * the nesting depth, from 0, within the thread and domain. For a start or an end it is the range id
 * that was returned to the program. */
enum gt_annotation_kind {
    GT_ANNOTATION_MARKER,
    GT_ANNOTATION_PUSH,
    GT_ANNOTATION_POP,
    GT_ANNOTATION_START,
    GT_ANNOTATION_END,
};

/* The values are those of NVTX. The `payload` field holds the bits of the value, zero-extended. */
enum gt_payload_kind {
    GT_PAYLOAD_NONE,
    GT_PAYLOAD_UINT64,
    GT_PAYLOAD_INT64,
    GT_PAYLOAD_DOUBLE,
    GT_PAYLOAD_UINT32,
    GT_PAYLOAD_INT32,
    GT_PAYLOAD_FLOAT,
};

/* A REPLAY record's `sections` field has the bit 1 << id for each section that was requested. */
enum gt_section_id {
    GT_SECTION_SPEED_OF_LIGHT,
    GT_SECTION_COMPUTE,
    GT_SECTION_MEMORY,
    GT_SECTION_SCHEDULER,
    GT_SECTION_WARP_STATE,
    GT_SECTION_INSTRUCTIONS,
    GT_SECTION_LAUNCH,
    GT_SECTION_OCCUPANCY,
    GT_SECTION_ROOFLINE,
    GT_SECTION_COUNT,
};

/* Why a metric was measured. */
enum gt_metric_reason {
    GT_METRIC_FOR_ANALYSIS,
    GT_METRIC_IN_SECTION,
    GT_METRIC_BY_NAME, /* requested by name, and perhaps in a section too */
};

enum gt_collective_kind {
    GT_COLLECTIVE_OTHER, /* a kind that this version does not know */
    GT_COLLECTIVE_ALL_REDUCE,
    GT_COLLECTIVE_ALL_GATHER,
    GT_COLLECTIVE_REDUCE_SCATTER,
    GT_COLLECTIVE_BROADCAST,
    GT_COLLECTIVE_REDUCE,
    GT_COLLECTIVE_ALL_TO_ALL,
    GT_COLLECTIVE_ALL_TO_ALL_V,
    GT_COLLECTIVE_GATHER,
    GT_COLLECTIVE_SCATTER,
    GT_COLLECTIVE_SEND,
    GT_COLLECTIVE_RECEIVE,
    GT_COLLECTIVE_KIND_COUNT,
};

/* What a NAME record names, and so what its `key` is. If two records name the same thing, the one
 * with the higher id wins. */
enum gt_named {
    GT_NAMED_THREAD,   /* the key is a tid */
    GT_NAMED_STREAM,   /* the key is a stream's number */
    GT_NAMED_CATEGORY, /* the key is a category's number in the record's domain */
};

#endif
