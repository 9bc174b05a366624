// Groups events by name, and computes the same figures by the same rules as `gtrace stats`. The
// page computes them itself so that they can cover any scope.
import { rowName, sharedName } from "./names.js";
import { durationIn, runsOf, visitEvents } from "./scope.js";
import { state } from "./state.js";
import { durationOf, trace, withStaging } from "./trace.js";

/**
 * @typedef {import("./scope.js").Scope} Scope
 * @typedef {import("./trace.js").Type} Type
 * @typedef {"Kernels"|"Graphs"|"Memory operations"|"Calls"|"Ranges"} Subject
 */

/**
 * @typedef {object} Group
 * @property {Type} type The type of one of the group's events.
 * @property {string} suffix Tells the group apart from another of the same name.
 * @property {boolean} isAmbiguous Another group has the same short name.
 * @property {number} count
 * @property {number} bytes
 * @property {{bytes: number, ns: number}} moved The size and time, with staging, of timed work.
 * @property {Map<number, number>} inferred How many runs have each inferred duration.
 * @property {number} inferredCount
 * @property {Float64Array} measured The measured durations, sorted.
 * @property {number} measuredCount
 * @property {number} floorNs The longest duration of work that is `atFloor`, or -1.
 * @property {number} cutNs The time that lies outside the view, which only the total leaves out.
 * @property {Record<"total"|"mean"|"median"|"min"|"max"|"deviation", number> | null} times
 */

/** @type {Record<Type["kind"], Subject | null>} */
export const SUBJECTS = {
    kernel: "Kernels", graph: "Graphs", copy: "Memory operations", fill: "Memory operations",
    prefetch: "Memory operations", call: "Calls", range: "Ranges", mark: null, memory: null,
    step: null,
};

const summaries = /** @type {WeakMap<Scope, Map<string, Summary>>} */ (new WeakMap());

/** @param {Type} type */
export const isMeasured = ({ quality }) =>
    !quality || quality === "grouped" || quality === "estimated";

/** @param {Type} type */
const variantOf = (type) => type.vendor ?? (type.startEnd ? "start/end" : "push/pop");

/** @param {Float64Array} values */
const sumOf = (values) => values.reduce((sum, value) => sum + value, 0);

/**
 * Returns the statistics of values that each occur a number of times.
 * @param {Map<number, number>} runs @param {number} count The sum of those numbers.
 */
function spreadOfRuns(runs, count) {
    const pairs = [...runs].sort(([a], [b]) => a - b);
    const total = pairs.reduce((sum, [value, times]) => sum + value * times, 0);
    /** @param {number} rank */
    const at = (rank) => pairs.find(([, times]) => (rank -= times) < 0)?.[0] ?? 0;
    const squares =
        pairs.reduce((sum, [value, times]) => sum + times * (value - total / count) ** 2, 0);
    return { count, total, at, squares };
}

/** Does the same for single values, and sorts them. @param {Float64Array} values */
function spreadOf(values) {
    const [count, total] = [values.length, sumOf(values.sort())];
    const squares = values.reduce((sum, value) => sum + (value - total / count) ** 2, 0);
    return { count, total, at: (/** @type {number} */ rank) => values[rank], squares };
}

/**
 * Computes a group's statistics. Inferred times count in the total and the mean. They would
 * understate the variation, so the other figures use them only if nothing was measured. But if the
 * mean lies outside the measured times, all figures cover the inferred ones too.
 * @param {Group} group
 */
function timesOf({ measured, inferred, inferredCount, cutNs }) {
    const [known, guessed] = [spreadOf(measured), spreadOfRuns(inferred, inferredCount)];
    const { count, at, squares } = known.count ? known : guessed;
    const [total, all] = [known.total + guessed.total, known.count + guessed.count];
    if (!count) {
        return null;
    }
    const times = {
        total: total - Math.round(cutNs),
        mean: total / all,
        median: (at(Math.floor((count - 1) / 2)) + at(Math.floor(count / 2))) / 2,
        min: at(0),
        max: at(count - 1),
        deviation: count > 1 ? Math.sqrt(squares / (count - 1)) : 0,
    };
    if (all > count && (times.mean < times.min || times.mean > times.max)) {
        const allSquares = [known, guessed].reduce((sum, part) =>
            sum + part.squares + part.count * (part.total / part.count - times.mean) ** 2, 0);
        times.median = guessed.count > count ? guessed.total / guessed.count : times.median;
        times.min = Math.min(times.min, guessed.at(0));
        times.max = Math.max(times.max, guessed.at(guessed.count - 1));
        times.deviation = Math.sqrt(allSquares / (all - 1));
    }
    return times;
}

/** @param {Group[]} groups @param {(group: Group) => string} nameOf */
function sharingAName(groups, nameOf) {
    const counts = /** @type {Map<string, number>} */ (new Map());
    groups.map(nameOf).forEach((name) => counts.set(name, (counts.get(name) ?? 0) + 1));
    return groups.filter((group) => counts.get(nameOf(group)) !== 1);
}

export class Summary {
    /** @param {Subject} subject @param {Scope} scope */
    constructor(subject, scope) {
        this.subject = subject;
        this.scope = scope;
        this.byKey = /** @type {Map<string, Group>} */ (new Map());
        /** Each type's group, by the type's index. */
        this.byType = /** @type {(Group | undefined)[]} */ (new Array(trace.types.length));
        this.countEvents();
        this.groups = [...this.byKey.values()];
        this.timeEvents();
        this.total = this.groups.reduce((sum, group) => sum + (group.times?.total ?? 0), 0);
        for (const group of sharingAName(this.groups, ({ type }) => sharedName(type))) {
            group.suffix = ` [${variantOf(group.type)}]`;
        }
        if (subject === "Kernels" || subject === "Memory operations") {
            sharingAName(this.groups, ({ type, suffix }) => rowName(type) + suffix)
                .forEach((group) => (group.isAmbiguous = true));
        }
    }

    /** @param {Type} type */
    groupOf(type) {
        return this.byKey.get(variantOf(type) + sharedName(type));
    }

    countEvents() {
        const counts = new Float64Array(trace.types.length);
        const repeats = Uint8Array.from(trace.types, (type) => Number(Boolean(type.repeats)));
        visitEvents(this.subject, this.scope, (event) => {
            const index = trace.type[event];
            counts[index] += repeats[index] ? runsOf(event, this.scope).runs : 1;
        });
        const none = new Float64Array();
        trace.types.forEach((type, index) => {
            const neverReturned = type.kind === "call" && type.open;
            if (!counts[index] || SUBJECTS[type.kind] !== this.subject || neverReturned) {
                return;
            }
            const group = this.groupOf(type) ?? { type, suffix: "", isAmbiguous: false, count: 0,
                bytes: 0, inferred: new Map(), inferredCount: 0, measured: none, measuredCount: 0,
                floorNs: -1, cutNs: 0, times: null, moved: { bytes: 0, ns: 0 } };
            const runs = counts[index];
            group.count += runs;
            group.bytes += runs * (type.bytes ?? 0);
            group.measuredCount += isMeasured(type) ? runs : 0;
            this.byKey.set(variantOf(type) + sharedName(type), group);
            this.byType[index] = group;
        });
    }

    timeEvents() {
        const all = new Float64Array(this.groups.reduce((sum, g) => sum + g.measuredCount, 0));
        let taken = 0;
        for (const group of this.groups) {
            group.measured = all.subarray(taken, taken += group.measuredCount);
            group.measuredCount = 0;
        }
        const hasSpan = Uint8Array.from(trace.types, (type) => Number(isMeasured(type)));
        visitEvents(this.subject, this.scope, (event) => {
            const index = trace.type[event];
            const group = this.byType[index];
            if (group && hasSpan[index]) {
                group.measured[group.measuredCount++] = durationOf(event);
                if (trace.types[index].atFloor) {
                    group.floorNs = Math.max(group.floorNs, durationOf(event));
                }
                group.cutNs += durationOf(event) - durationIn(this.scope, event);
                if (group.bytes && durationOf(event)) {
                    group.moved.bytes += trace.types[index].bytes ?? 0;
                    group.moved.ns += withStaging(event);
                }
            } else if (group) {
                const type = trace.types[index];
                const { runs, ns, shown } = type.repeats ? runsOf(event, this.scope)
                    : { runs: 1, ns: type.inferred, shown: 1 };
                if (ns !== undefined && runs && (ns || !type.repeats)) {
                    group.inferred.set(ns, (group.inferred.get(ns) ?? 0) + runs);
                    group.inferredCount += runs;
                    group.cutNs += runs * ns * (1 - shown);
                }
            }
        });
        this.groups.forEach((group) => (group.times = timesOf(group)));
    }

    /**
     * Returns the group's earliest event with exactly this duration.
     * @param {Group} group @param {number} duration
     */
    findEvent(group, duration) {
        let found = /** @type {number | undefined} */ (undefined);
        visitEvents(this.subject, this.scope, (event) => {
            if (this.byType[trace.type[event]] === group && durationOf(event) === duration &&
                isMeasured(trace.types[trace.type[event]]) &&
                (found === undefined || trace.start[event] < trace.start[found])) {
                found = event;
            }
        });
        return found;
    }
}

/** @param {Subject} subject */
export function summaryOf(subject, scope = state.scope) {
    const known = summaries.get(scope) ?? new Map();
    const key = subject === "Ranges" && state.wholeNames ? "Whole ranges" : subject;
    const summary = /** @type {Summary} */ (known.get(key) ?? new Summary(subject, scope));
    summaries.set(scope, known.set(key, summary));
    return summary;
}
