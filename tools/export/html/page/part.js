// Finds the events that belong to one part of the run: an instance of a range, or a step.
import { durationOf, firstAtLeast, NO_EVENT, sliceBetween, trace, trackOf, typeOf, WORK_ROLES }
    from "./trace.js";

/**
 * @typedef {import("./trace.js").Process} Process
 * @typedef {import("./trace.js").Slice} Slice
 * @typedef {import("./trace.js").Track} Track
 */

/** Returns a range's name as --filter-nvtx takes it. @param {import("./trace.js").Type} type */
const filterName = ({ name, domain }) => trace.names[name] + (domain ? `@${domain}` : "");

/**
 * Returns a process's ranges of one name, or its steps if the name is null, earliest first.
 * @param {Process} process @param {string | null} name
 */
function instancesOf(process, name) {
    const roles = name === null ? ["steps"] : ["ranges", "spans"];
    const events = [];
    for (const { first, last } of process.tracks.filter(({ role }) => roles.includes(role))) {
        for (let event = first; event < last; event++) {
            if (name === null || filterName(typeOf(event)) === name) {
                events.push(event);
            }
        }
    }
    const { start, value } = trace;
    return events.sort((a, b) => start[a] - start[b] || value[a] - value[b]);
}

/** @param {Slice[]} slices @param {(event: number) => boolean} test */
function slicesPassing(slices, test) {
    const passing = /** @type {Slice[]} */ ([]);
    for (const { first, last } of slices) {
        for (let event = first; event < last; event++) {
            const begin = event;
            while (event < last && test(event)) {
                event++;
            }
            if (event > begin) {
                passing.push({ first: begin, last: event });
            }
        }
    }
    return passing;
}

/** Returns a test of whether an event has the id of one in `slices`. @param {Slice[]} slices */
function idTest(slices) {
    const ids = new Float64Array(slices.reduce((sum, { first, last }) => sum + last - first, 0));
    let count = 0;
    for (const { first, last } of slices) {
        ids.set(trace.value.subarray(first, last), count);
        count += last - first;
    }
    const [least, most] = [ids.sort()[0], ids[count - 1]];
    return (/** @type {number} */ event) => {
        const id = trace.value[event];
        return id >= least && id <= most && ids[firstAtLeast(ids, 0, count, id)] === id;
    };
}

/**
 * Returns a test of whether an event of a thread's track can belong to a range or step. A step has
 * those of all threads. A range has its own thread's, and the calls of the backward passes that it
 * started.
 * @param {number} chosen @param {Track} track @param {boolean} isQueued
 * @returns {(event: number) => boolean}
 */
function threadTest(chosen, { thread }, isQueued) {
    const { thread: own, process } = trackOf(chosen);
    const isMain = own?.number === process.pid;
    // For --filter-nvtx, a range of the main thread has all threads.
    if (!own || own.number === thread?.number || (isMain && !isQueued)) {
        return () => true;
    }
    // Where a trace does not say which thread started a pass, the main thread is taken.
    const otherwise = isMain && thread?.name.startsWith("pt_autograd") ? process.pid : NaN;
    return (event) => (typeOf(event).outerThread ?? otherwise) === own.number;
}

export class RunPart {
    /**
     * In a job, a part is the same instance in every process, as with --filter-nvtx.
     * @param {string | null} name The range's name, or null for a step.
     * @param {number} index Which instance, from 0.
     * @param {boolean} isQueued Its GPU work is what its calls queued, wherever that ran. Otherwise
     *     it is all that overlaps it, by the rules of tools/query/filter.c.
     */
    constructor(name, index, isQueued) {
        this.name = name;
        this.index = index;
        this.isQueued = isQueued;
        /** The range or step in each process that has it. */
        this.events = trace.processes.flatMap((one) => instancesOf(one, name)[index] ?? []);
        /** No slice is empty, or crosses the end of a lane. */
        this.byTrack = /** @type {Map<Track, Slice[]>} */ (new Map());
        this.events.forEach((event) => this.addProcess(event));
        const slices = trace.tracks.flatMap((track) => this.slicesOf(track));
        this.firsts = Float64Array.from(slices, ({ first }) => first);
        this.lasts = Float64Array.from(slices, ({ last }) => last);
    }

    /** @param {number} event A range on the host, or a step. @param {boolean} isQueued */
    static of(event, isQueued) {
        const { process, role } = trackOf(event);
        const name = role === "steps" ? null : filterName(typeOf(event));
        return new RunPart(name, instancesOf(process, name).indexOf(event), isQueued);
    }

    /** @param {number} chosen The part's range or step in one process. */
    addProcess(chosen) {
        const { process, hostStarts, first } = trackOf(chosen);
        const from = hostStarts ? hostStarts[chosen - first] : trace.start[chosen];
        const to = hostStarts ? typeOf(chosen).hostEnd ?? hostStarts[chosen - first + 1]
            : trace.end[chosen];
        /** @param {Track} track @param {(event: number) => boolean} test */
        const keep = (track, test, end = to) => {
            const slices = track.lanes.map((lane) => sliceBetween(lane, from, end));
            this.byTrack.set(track, slicesPassing(slices, test));
        };
        // Where parts lie end to end, a call goes to the one that holds its start, and a range to
        // the one that holds its middle.
        /** @param {Track} track @param {number} event */
        const isInside = ({ role }, event) => {
            const ns = trace.start[event] + (role === "calls" ? 0 : durationOf(event) / 2);
            return ns >= from && ns < to;
        };
        const host = process.tracks.filter((track) => track.thread);
        for (const track of host) {
            const isOwn = threadTest(chosen, track, this.isQueued);
            keep(track, (event) => isOwn(event) && (!this.isQueued || isInside(track, event)));
        }
        const [isOfCall, isOfRange] = [["calls"], ["ranges", "spans"]].map((roles) =>
            idTest(host.filter(({ role }) => this.isQueued && roles.includes(role))
                .flatMap((track) => this.slicesOf(track))));
        for (const track of process.tracks) {
            if (track.role === "steps") {
                this.byTrack.set(track, hostStarts ? [{ first: chosen, last: chosen + 1 }] : []);
            } else if (WORK_ROLES.includes(track.role) || track.role === "projections") {
                const test = track.role === "projections" ? isOfRange : isOfCall;
                keep(track, this.isQueued ? test : () => true, this.isQueued ? Infinity : to);
            }
        }
    }

    /** @param {Track} track */
    slicesOf(track) {
        return this.byTrack.get(track) ?? [];
    }

    /**
     * Returns the part's first event from `first` up to `last`, or NO_EVENT.
     * @param {number} first @param {number} last
     */
    firstAmong(first, last) {
        const begin = this.firsts[firstAtLeast(this.lasts, 0, this.lasts.length, first + 1)];
        return begin < last ? Math.max(first, begin) : NO_EVENT;
    }

    /** Returns the slices of its GPU work, in order. */
    work() {
        return trace.tracks.filter(({ role }) => WORK_ROLES.includes(role))
            .flatMap((track) => this.slicesOf(track));
    }

    /** Returns its name for the reader: a range's is the value to give to --filter-nvtx. */
    title() {
        return this.name === null ? `step ${this.index + 1}` : `${this.name}/${this.index}`;
    }
}
