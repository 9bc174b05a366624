// Adds up GPU work by place, for the table of lines and the flame graph. The rules are those of
// tools/query/cost.c, so that the figures equal those of `gtrace stats -r lines`.
import { element } from "./dom.js";
import { formatAdvice, formatCount, formatDuration } from "./format.js";
import { siteOf, textNumbered } from "./places.js";
import { durationIn, runsOf, visitEvents, WHOLE_RUN } from "./scope.js";
import { isMeasured } from "./summary.js";
import { trace } from "./trace.js";

/**
 * @typedef {import("./trace.js").Place} Place
 * @typedef {import("./scope.js").Scope} Scope
 */

/**
 * The work of one type from one place.
 * @typedef {object} Cell
 * @property {Place} place
 * @property {number} type
 * @property {Sum} sum
 * @property {boolean} isBorrowed The work had no stack, and has the place of similar work.
 */

const NOTABLE_PART = 20;

/** A sum of operations. Work may be divided between places, so counts may have fractions. */
export class Sum {
    ops = 0;
    launches = 0;
    ns = 0;
    inferred = 0;
    missing = 0;
    doubtful = 0;
    doubtfulNs = 0;
    /** It is an estimated share of the work of several places. */
    isDivided = false;

    /** @param {Sum} other @param {number} ofOps @param {number} ofNs The fractions to add. */
    add(other, ofOps = 1, ofNs = 1) {
        this.ops += other.ops * ofOps;
        this.launches += other.launches * ofOps;
        this.ns += other.ns * ofNs;
        this.inferred += other.inferred * ofOps;
        this.missing += other.missing * ofOps;
        this.doubtful += other.doubtful * ofOps;
        this.doubtfulNs += other.doubtfulNs * ofNs;
    }

    /** @param {number} event @param {Scope} scope */
    addEvent(event, scope) {
        const type = trace.types[trace.type[event]];
        const { runs, ns, shown } = type.repeats ? runsOf(event, scope) : { runs: 1, shown: 1,
            ns: isMeasured(type) ? durationIn(scope, event) : type.inferred ?? 0 };
        this.ops += runs;
        this.launches += type.kind === "kernel" || type.kind === "graph" ? runs : 0;
        this.ns += runs * ns * shown;
        if (!isMeasured(type)) {
            this[ns || type.quality === "inferred" ? "inferred" : "missing"] += runs;
        } else if (type.quality === "estimated") {
            this.doubtful++;
            this.doubtfulNs += ns;
        }
    }

    hasTime() {
        return !this.ops || this.missing < this.ops - 1e-6;
    }

    /** Returns the time, after ">" if some work has no time, or "~" if it is an estimate. */
    timeText() {
        const isEstimate = this.isDivided || this.inferred ||
            this.doubtful > this.ops / NOTABLE_PART || this.doubtfulNs > this.ns / NOTABLE_PART;
        return !this.hasTime() ? "–"
            : (this.missing ? ">" : isEstimate ? "~" : "") + formatDuration(Math.round(this.ns));
    }

    launchesText() {
        return (this.isDivided ? "~" : "") + formatCount(Math.round(this.launches));
    }
}

/** The work of a line, or of a frame of the flame graph. */
export class Tally {
    all = new Sum();
    forward = new Sum();
    backward = new Sum();
    cells = /** @type {Cell[]} */ ([]);

    /** @param {Cell} cell @param {boolean} isDivided */
    addCell(cell, isDivided) {
        for (const sum of [this.all, cell.place.isBackward ? this.backward : this.forward]) {
            sum.add(cell.sum);
            sum.isDivided ||= isDivided;
        }
        this.cells.push(cell);
    }
}

/**
 * Whether work counts: a graph does through its nodes, or else as one launch.
 * @param {number} event
 */
export function isCounted(event) {
    const { itemized, quality, withinLaunch } = trace.types[trace.type[event]];
    return !itemized && (quality !== "in graph" || Boolean(withinLaunch));
}

/** @template Key, Value @param {Map<Key, Value>} map @param {Key} key @param {() => Value} make */
export function entryOf(map, key, make) {
    return map.get(key) ?? /** @type {Value} */ (map.set(key, make()).get(key));
}

/** @param {Scope} scope */
function gatherCells(scope) {
    const types = trace.types.length;
    const sums = /** @type {Map<number, Sum>} */ (new Map());
    const newSum = () => new Sum();
    visitEvents("Kernels", scope, (event) => isCounted(event) &&
        entryOf(sums, trace.place[event] * types + trace.type[event], newSum)
            .addEvent(event, scope));
    const cells = /** @type {Map<Place, Map<number, Cell>>} */ (new Map());
    for (const [key, sum] of sums) {
        const type = key % types;
        const parts = sum.ops ? trace.parts[(key - type) / types] : [];
        for (const { place, ofOps, ofNs, isBorrowed } of parts) {
            entryOf(entryOf(cells, place, () => new Map()), 2 * type + Number(isBorrowed),
                () => ({ place, type, isBorrowed, sum: new Sum() })).sum.add(sum, ofOps, ofNs);
        }
    }
    return [...cells.values()].flatMap((byType) => [...byType.values()]);
}

const cellsByScope = /** @type {WeakMap<Scope, Cell[]>} */ (new WeakMap());

/** Returns the work in a scope. @param {Scope} scope */
export function cellsIn(scope) {
    const cells = cellsByScope.get(scope) ?? gatherCells(scope);
    cellsByScope.set(scope, cells);
    return cells;
}

/**
 * Returns a test of whether a cell's work is an estimated share. That is so if some launches of its
 * kernel have no stack, and the others are from more than one row or frame.
 * @param {(place: Place) => unknown} rowOf @returns {(cell: Cell) => boolean}
 */
export function divisionTest(rowOf) {
    /** @param {Cell} cell */
    const nameOf = ({ type }) => trace.names[trace.types[type].name];
    const cells = cellsIn(WHOLE_RUN).filter(({ place }) => !place.lacksStack);
    const rows = new Map(cells.filter(({ isBorrowed }) => isBorrowed)
        .map((cell) => [nameOf(cell), new Set()]));
    cells.forEach((cell) => rows.get(nameOf(cell))?.add(rowOf(cell.place)));
    return (cell) => (rows.get(nameOf(cell))?.size ?? 0) > 1;
}

/** @param {Cell[]} cells */
export const nsOf = (cells) => cells.reduce((ns, { sum }) => ns + sum.ns, 0);

/** @param {Tally} tally @param {number} totalNs @returns {[string, string][]} */
export function tallyFacts({ all, backward }, totalNs) {
    const share = totalNs && all.hasTime() ? ` (${(100 * all.ns / totalNs).toFixed(1)}%)` : "";
    const others = Math.round(all.ops - all.launches);
    /** @type {[string, string | 0][]} */
    const facts = [
        ["GPU time", all.ops && all.timeText() + share],
        ["Backward", backward.ops && backward.timeText()],
        ["Launches", all.launches && all.launchesText()],
        ["Memory operations", others && formatCount(others)],
    ];
    return facts.flatMap(([term, value]) => (value ? [[term, value]] : []));
}

/** Returns paragraphs that say how far the places can be trusted. @param {Cell[]} cells */
export function placeNotes(cells) {
    const total = nsOf(cells);
    /** @param {(cell: Cell) => unknown} test @param {string} rest */
    const shareNote = (test, rest) => {
        const percent = 100 * nsOf(cells.filter(test)) / total;
        return percent > 0 &&
            `For ${percent < 0.1 ? "under 0.1" : percent.toFixed(1)}% of this time, ${rest}.`;
    };
    const stackNotes = [
        shareNote(({ isBorrowed }) => isBorrowed, "the stacks come from similar launches"),
        shareNote(({ place }) => place.lacksStack, "no stack is known"),
    ].filter(Boolean);
    const advice = cells.filter(({ place }) => siteOf(place) !== "unknown")
        .map(({ place }) => formatAdvice(textNumbered(place.advice)));
    return [
        !stackNotes.length ? ""
            : `${stackNotes.join(" ")} To get every stack, record with --backtrace=all.`,
        cells.some(({ sum }) => sum.missing)
            ? "Some work has no time, so times after > are too low." : "",
        ...new Set(advice),
    ].filter(Boolean).map((note) => element("p", { className: "faint" }, note));
}
