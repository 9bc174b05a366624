// Holds the trace in memory, and answers queries about it. Each property of the events is stored in
// a typed array of its own (a column), and an event is an index into the columns. Times are whole
// nanoseconds since the job's start, which a double holds exactly.

/**
 * The properties that many events share. ../types.c writes them; for a push/pop range that has
 * nothing but a name it writes only the name's index, and decode.js makes the object.
 * @typedef {object} Type
 * @property {"call"|"kernel"|"copy"|"fill"|"prefetch"|"graph"|"range"|"mark"|"memory"|
 *     "step"} kind
 * @property {number} name An index into the trace's names.
 * @property {string} [vendor]
 * @property {"launch"|"copy"|"memory"|"sync"} [purpose]
 * @property {string} [result]
 * @property {boolean} [failed]
 * @property {number} [outerThread] For a call of a backward pass, the number of the thread that
 *     started the pass. The call counts in that thread's ranges.
 * @property {boolean} [waits] The call waited for the GPU.
 * @property {number} [waitPlace] Set if the call that queued this work waited: its place's code.
 * @property {boolean} [open] The call never returned, or the range never ended.
 * @property {"grouped"|"estimated"|"untimed"|"unfinished"|"inferred"|"in graph"} [quality]
 * @property {number} [inferred]
 * @property {number} [repeats]
 * @property {boolean} [atFloor] The work was too short to measure, and has the least duration.
 * @property {number} [itemized] Set for a graph launch whose nodes are events too. Launches from
 *     one place have the same number.
 * @property {number} [withinLaunch] That number, for those nodes. If their quality is "in graph",
 *     one event stands for several launches, and lasts from the first to the last.
 * @property {number[]} [grid]
 * @property {number[]} [block]
 * @property {number} [registers]
 * @property {number} [shared]
 * @property {number} [bytes]
 * @property {number} [staging] The time that a copy took on the host, outside its span.
 * @property {string} [from]
 * @property {string} [to]
 * @property {string} [domain]
 * @property {boolean} [startEnd]
 * @property {number} [category]
 * @property {number} [color]
 * @property {string} [payload]
 * @property {"warm-up"|"steady"|"partial"} [phase] This and the rest describe a step.
 * @property {Record<string, number>} [percents] How its time divides, as in `-r steps`.
 * @property {boolean} [lacksSpans] Some of its work was not timed.
 * @property {number} [hostEnd] When the last step ends on the host.
 */

/**
 * A frame, in the order and with the text that the folded export gives it. ../places.c writes it as
 * an array.
 * @typedef {object} Frame
 * @property {number} caller One more than an index into the trace's frames, or 0.
 * @property {string} text
 * @property {"own"|"library"|"operator"|"node"} kind
 * @property {boolean} isForward It is from the forward pass that made the autograd node.
 */

/**
 * Where a call was made. A name or a stack is one more than an index into the trace's names or
 * frames, and a stack is given by its innermost frame.
 * @typedef {object} Place
 * @property {number} code Its index in the trace's `parts`. decode.js adds this.
 * @property {number} site
 * @property {number} [stack] In a backward pass, it begins with the frames of `backward`.
 * @property {number} [forward] The stack that made the autograd node.
 * @property {number} [backward] The stack that called backward().
 * @property {number} [pass] The site of that stack.
 * @property {number} [advice] What the user can do to get a more exact site.
 * @property {1} [isBackward]
 * @property {1} [lacksStack]
 */

/**
 * A place, and the fractions of an event's count and time that it gets. Work without a stack
 * borrows the place of similar work, and may be divided between two. A block's "loans" have four
 * numbers for each such part: the loan, the place, and the part's operations and time.
 * @typedef {{place: Place, ofOps: number, ofNs: number, isBorrowed: boolean}} Part
 */

/**
 * @typedef {"marks"|"spans"|"ranges"|"calls"|"projections"|"ops"|"untimed"|"inferred"|
 *     "inGraph"|"device"|"managed"|"pinned"|"steps"} Role
 * @typedef {{index: number, number: number, name: string}} Owner
 * @typedef {{number: number, name: string, uuid: string}} Gpu
 * @typedef {{first: number, last: number}} Slice A range of events; `last` is one past its end.
 */

/**
 * A series of events with one role and one owner, such as a thread's calls. ../process.c writes the
 * properties up to `count`, and decode.js and lanes.js add the rest.
 * @typedef {object} Track
 * @property {Role} role
 * @property {Owner} [thread]
 * @property {Owner} [stream]
 * @property {Gpu} [gpu]
 * @property {number} count
 * @property {Process} process
 * @property {number} first
 * @property {number} last
 * @property {Slice[]} lanes Within a lane, events are in order, and never overlap.
 * @property {Float64Array} [hostStarts] For steps, when each begins on the host. Its calls are
 *     those that start from then until the next one's.
 */

/**
 * @typedef {object} Process
 * @property {string} label
 * @property {string} host
 * @property {string} command
 * @property {string} file
 * @property {number} pid
 * @property {{domain: string, number: number, name: string}[]} categories
 * @property {string[]} notes
 * @property {string[]} postmortem
 * @property {number[]} breaks When recording stopped and began again, by turns.
 * @property {Track[]} tracks
 */

export const trace = {
    start: new Float64Array(),
    end: new Float64Array(),
    /**
     * For a call or its work, the call's id; for a range, its id; for a step, its number; for
     * memory, the bytes in use; for work "in graph", the estimated duration of each run, or 0.
     */
    value: new Float64Array(),
    type: new Uint32Array(),
    /** An index into `parts`. */
    place: new Uint32Array(),
    /** For each event, the sum of the durations of the earlier events in its lane. */
    before: new Float64Array(),
    names: /** @type {string[]} */ ([]),
    types: /** @type {Type[]} */ ([]),
    frames: /** @type {Frame[]} */ ([]),
    places: /** @type {Place[]} */ ([]),
    /** The parts that each of the codes in ../places.h stands for. */
    parts: /** @type {Part[][]} */ ([]),
    /** The numbers that collectives.js reads, block by block. */
    collectives: /** @type {Float64Array[]} */ ([]),
    tracks: /** @type {Track[]} */ ([]),
    processes: /** @type {Process[]} */ ([]),
    job: { events: 0, startedMs: 0, clocks: "", postmortem: /** @type {string[]} */ ([]),
        analysis: /** @type {import("./findings.js").Analysis} */ ({}) },
    from: 0,
    to: 1000,
};

export const NO_EVENT = -1;
export const CALL_ROLES = /** @type {Role[]} */ (["calls"]);
export const WORK_ROLES = /** @type {Role[]} */ (["ops", "untimed"]);
export const RANGE_ROLES = /** @type {Role[]} */ (["ranges", "spans", "marks"]);
export const PROJECTION_ROLES = /** @type {Role[]} */ (["projections"]);
/** An "inferred" event repeats an "untimed" one, at the time when that probably ran. */
export const BUSY_ROLES = /** @type {Role[]} */ (["ops", "inferred"]);
export const UNDRAWN_ROLES = /** @type {Role[]} */ (["inferred", "inGraph"]);
export const STEP_ROLES = /** @type {Role[]} */ (["steps"]);
export const MEMORY_ROLES = /** @type {Role[]} */ (["device", "managed", "pinned"]);

/**
 * Returns the first index from `first` up to `last` whose value is at least `value`, or `last` if
 * there is none. The values must be sorted.
 * @param {ArrayLike<number>} values @param {number} first @param {number} last
 * @param {number} value
 */
export function firstAtLeast(values, first, last, value) {
    // Narrow the range with steps that double from `first`, before the binary search. The answer is
    // usually near `first`, so these reads stay in the cache.
    let step = 1;
    while (first + step < last && values[first + step] < value) {
        first += step;
        step *= 2;
    }
    last = Math.min(last, first + step);
    while (first < last) {
        const middle = (first + last) >>> 1;
        if (values[middle] < value) {
            first = middle + 1;
        } else {
            last = middle;
        }
    }
    return first;
}

/** Counts the events that have a role. @param {Track[]} tracks @param {Role} wanted */
export const countOf = (tracks, wanted) =>
    tracks.reduce((sum, { role, count }) => sum + (role === wanted ? count : 0), 0);

/** @param {number} event */
export const typeOf = (event) => trace.types[trace.type[event]];

/** Whether the type is that of an operation on a GPU. @param {Type} type */
export const isWork = ({ kind }) => ["kernel", "copy", "fill", "prefetch", "graph"].includes(kind);

/** Whether the event is a range or a step. @param {number} event Or NO_EVENT. */
export const isPart = (event) =>
    event !== NO_EVENT && (typeOf(event).kind === "range" || typeOf(event).kind === "step");

/** @param {number} event */
export const durationOf = (event) => trace.end[event] - trace.start[event];

/** The time from which a copy's bandwidth follows. @param {number} event */
export const withStaging = (event) => durationOf(event) + (typeOf(event).staging ?? 0);

/** @param {Slice[]} slices In order, and without gaps. @param {number} event */
export function sliceHolding(slices, event) {
    let [first, last] = [0, slices.length - 1];
    while (first < last) {
        const middle = (first + last) >>> 1;
        [first, last] = slices[middle].last <= event ? [middle + 1, last] : [first, middle];
    }
    return first;
}

/** @param {number} event */
export const trackOf = (event) => trace.tracks[sliceHolding(trace.tracks, event)];

/**
 * Returns the part of a lane that overlaps a time range.
 * @param {Slice} lane @param {number} from @param {number} to @returns {Slice}
 */
export function sliceBetween(lane, from, to) {
    const first = firstAtLeast(trace.end, lane.first, lane.last, from);
    return { first, last: firstAtLeast(trace.start, first, lane.last, to) };
}

/**
 * Returns a process's events that have this id and one of these roles, earliest first.
 * @param {Process} process @param {Role[]} roles @param {number} id
 */
export function eventsWithId(process, roles, id) {
    const events = [];
    for (const track of process.tracks.filter(({ role }) => roles.includes(role))) {
        const ids = trace.value.subarray(track.first, track.last);
        for (let at = ids.indexOf(id); at >= 0; at = ids.indexOf(id, at + 1)) {
            events.push(track.first + at);
        }
    }
    return events.sort((a, b) => trace.start[a] - trace.start[b]);
}

/**
 * Returns the events that are linked to `event` across the CPU and the GPU. A call is linked to the
 * work that it queued, and a range to its projections (the time that its work took on each stream).
 * Both links also lead back.
 * @param {number} event
 */
export function linkedTo(event) {
    const { process, role } = trackOf(event);
    const pairs = [[CALL_ROLES, WORK_ROLES], [RANGE_ROLES, PROJECTION_ROLES]];
    const pair = pairs.find((sides) => sides.flat().includes(role));
    return pair ? eventsWithId(process, pair[pair[0].includes(role) ? 1 : 0], trace.value[event])
        : [];
}

/**
 * Returns the push/pop ranges that enclose a call or range, outermost first.
 * @param {number} event
 */
export function rangesAround(event) {
    const { process, thread } = trackOf(event);
    const ranges = process.tracks.find(
        (track) => track.role === "ranges" && track.thread?.index === thread?.index);
    const around = [];
    for (const lane of ranges?.lanes ?? []) {
        const range = firstAtLeast(trace.start, lane.first, lane.last, trace.start[event] + 1) - 1;
        if (range === event || range < lane.first || trace.end[range] < trace.end[event]) {
            break;
        }
        around.push(range);
    }
    return around;
}
