// Builds the timeline's rows, lays them out, and makes their labels.
import { Busy } from "./busy.js";
import { byId, clamp, element, refill } from "./dom.js";
import { formatBytes, formatCount } from "./format.js";
import { ownerName } from "./names.js";
import { Peaks } from "./peaks.js";
import { changed } from "./state.js";
import { BUSY_ROLES, durationOf, MEMORY_ROLES, sliceBetween, sliceHolding, trace, trackOf, typeOf,
    UNDRAWN_ROLES } from "./trace.js";

/** @typedef {import("./trace.js").Track} Track */

/**
 * @typedef {object} Row
 * @property {"process"|"threads"|"streams"|"gpu"|"events"|"memory"} kind
 * @property {string} name
 * @property {string} detail
 * @property {string} hint
 * @property {Row | null} parent
 * @property {import("./trace.js").Slice[]} lanes They share one line if the row is folded.
 * @property {boolean} folded
 * @property {number} top
 * @property {number} height
 * @property {Track} [track]
 * @property {Busy} [busy]
 * @property {Peaks} [peaks]
 * @property {HTMLElement} [label]
 */

export const BOX_HEIGHT = 17;
const LANE_HEIGHT = BOX_HEIGHT + 1;
const ROW_PADDING = 3;
const MOST_OPEN_LANES = 10;
const MOST_OPEN_PROCESSES = 4;
const MOST_MINOR_OWNERS = 6;
/** A thread is minor below this share of the busiest one's calls, and a stream of its time. */
const MINOR_SHARES = { threads: 0.25, streams: 0.05 };

/** The label of each role. A thread's or stream's rows appear in this order. */
const ROLE_WORDS = {
    marks: "marks", spans: "start/end", ranges: "ranges", calls: "calls", projections: "ranges",
    ops: "work", untimed: "no time", inferred: "", inGraph: "", device: "Device memory",
    managed: "Managed memory", pinned: "Pinned memory", steps: "",
};

export const allRows = /** @type {Row[]} */ ([]);
const rowsByTrack = /** @type {Map<Track, Row>} */ (new Map());
let shownRows = /** @type {Row[]} */ ([]);

/** @param {Pick<Row, "kind"|"name"|"parent"> & Partial<Row>} given */
function addRow(given) {
    const row = { detail: "", hint: given.name, lanes: [], folded: false, top: 0, height: 0,
        ...given };
    allRows.push(row);
    return row;
}

/** @param {Track[]} all @param {Row} parent */
function addTrackRows(all, parent) {
    const tracks = all.filter(({ role }) => !UNDRAWN_ROLES.includes(role));
    const roles = Object.keys(ROLE_WORDS);
    /** @param {Track} track */
    const ownerOf = (track) => track.thread?.index ?? track.stream?.number ?? Number.MAX_VALUE;
    tracks.sort((a, b) => ownerOf(a) - ownerOf(b) || roles.indexOf(a.role) - roles.indexOf(b.role));
    tracks.forEach((track, at) => {
        const { role, lanes } = track;
        if (MEMORY_ROLES.includes(role)) {
            const peaks = new Peaks(trace.value.subarray(track.first, track.last));
            addRow({ kind: "memory", name: ROLE_WORDS[role], parent, track, peaks,
                detail: `peak ${formatBytes(peaks.highest(0, track.count))}`,
                hint: `${ROLE_WORDS[role]} in use` });
        } else {
            const isFirst = !at || ownerOf(tracks[at - 1]) !== ownerOf(track);
            rowsByTrack.set(track, addRow({ kind: "events", name: isFirst ? ownerName(track) : "",
                detail: ROLE_WORDS[role], hint: ownerName(track), parent, track, lanes,
                folded: lanes.length > MOST_OPEN_LANES }));
        }
    });
}

/**
 * Adds the rows of threads, or of streams. If many of them do little, as a compiler's threads and a
 * pool's streams do, those share one folded row. They would otherwise push the rest out of sight.
 * @param {Track[]} tracks @param {Row} parent @param {"threads"|"streams"} kind
 * @param {(track: Track) => number} activityOf
 */
function addCrowdRows(tracks, parent, kind, activityOf) {
    /** @param {Track} track */
    const ownerOf = ({ thread, stream }) => (thread ?? stream)?.index;
    const least = MINOR_SHARES[kind] * tracks.reduce((most, t) => Math.max(most, activityOf(t)), 0);
    const major = new Set(tracks.filter((track) => activityOf(track) >= least).map(ownerOf));
    const minor = tracks.filter((track) => !major.has(ownerOf(track)));
    const count = new Set(minor.map(ownerOf)).size;
    if (count <= MOST_MINOR_OWNERS) {
        addTrackRows(tracks, parent);
        return;
    }
    addTrackRows(tracks.filter((track) => major.has(ownerOf(track))), parent);
    addTrackRows(minor, addRow({ kind, name: `${formatCount(count)} other ${kind}`, parent,
        hint: kind === "threads" ? "Threads that make few calls" : "Streams that have little work",
        folded: true, lanes: minor.flatMap(({ role, lanes }) =>
            (role === "projections" || role === "inferred" ? [] : [lanes[0]])) }));
}

/** Returns a measure of a thread: its calls after the warm-up. @param {Track[]} tracks */
function callCounter(tracks) {
    const { hostStarts, first = 0 } = tracks.find(({ role }) => role === "steps") ?? {};
    const from = hostStarts?.find((_, at) => typeOf(first + at).phase === "steady") ?? 0;
    return (/** @type {Track} */ { role, lanes }) => (role !== "calls" ? 0 : lanes.reduce(
        (sum, lane) => sum + lane.last - sliceBetween(lane, from, Infinity).first, 0));
}

/** @param {Track} track */
const busyTimeOf = ({ role, lanes }) => (!BUSY_ROLES.includes(role) ? 0
    : lanes.reduce((ns, { last }) => ns + trace.before[last - 1] + durationOf(last - 1), 0));

/** @param {import("./trace.js").Process} process */
function addProcessRows(process) {
    const tracks = process.tracks.filter(({ role }) => role !== "inGraph" && role !== "steps");
    const byNumber = new Map(tracks.flatMap(({ gpu }) => (gpu ? [[gpu.number, gpu]] : [])));
    const gpus = [...byNumber.values()].sort((a, b) => a.number - b.number);
    const parent = addRow({
        kind: "process", name: process.label, parent: null,
        detail: gpus.length === 1 && trace.processes.length > 1 ? `GPU ${gpus[0].number}` : "",
        hint: `${process.command}\nProcess ${process.pid} on ${process.host}`,
        lanes: tracks.flatMap((track) => (track.role === "ops" ? track.lanes : [])),
        folded: trace.processes.length > MOST_OPEN_PROCESSES,
    });
    for (const track of process.tracks.filter(({ role }) => role === "steps")) {
        rowsByTrack.set(track, addRow({ kind: "events", name: "Steps", parent, track,
            detail: formatCount(track.count), lanes: track.lanes,
            hint: "The iterations of the program's main loop. Click one to see its work." }));
    }
    addCrowdRows(tracks.filter(({ thread }) => thread), parent, "threads",
        callCounter(process.tracks));
    addTrackRows(tracks.filter((track) => !track.thread && !track.gpu), parent);
    for (const gpu of gpus) {
        const own = tracks.filter((track) => track.gpu?.number === gpu.number);
        const row = addRow({
            kind: "gpu", name: `GPU ${gpu.number} · ${gpu.name.replace(/^(NVIDIA|AMD) /, "")}`,
            hint: `${gpu.name}\n${gpu.uuid}\nThe share of the time in view with work on any stream`,
            parent, busy: new Busy(own),
        });
        addCrowdRows(own.filter(({ stream }) => stream), row, "streams", busyTimeOf);
        addTrackRows(own.filter(({ stream }) => !stream), row);
    }
}

/** @param {Row} row */
function makeLabel(row) {
    const canFold = !row.track || row.lanes.length > 1;
    const label = element(canFold ? "button" : "div",
        { className: `row ${row.kind}${row.name ? " first" : ""}`, title: row.hint },
        element("span", { className: "name" }, row.name),
        element("span", { className: "detail" }, row.detail));
    if (canFold) {
        label.onclick = () => {
            row.folded = !row.folded;
            layOutRows();
            label.focus({ preventScroll: true });
        };
    }
    return label;
}

/**
 * Returns the outermost folded row that hides `row`, or `row` itself if it is shown.
 * @param {Row} row @returns {Row}
 */
function standIn(row) {
    const outer = row.parent && standIn(row.parent);
    return outer?.folded ? outer : row;
}

function layOutRows() {
    shownRows = allRows.filter((row) => standIn(row) === row);
    let top = 0;
    refill(byId("labels"), shownRows.map((row) => {
        const lines = row.kind === "events" && !row.folded ? row.lanes.length : 1;
        const extra = row.kind === "gpu" || row.kind === "memory" ? 4 : 0;
        Object.assign(row, { top, height: lines * LANE_HEIGHT + 2 * ROW_PADDING - 1 + extra });
        top += row.height;
        row.label ??= makeLabel(row);
        row.label.style.height = `${row.height}px`;
        row.label.ariaExpanded = row.label.onclick && String(!row.folded);
        return row.label;
    }));
    byId("fold").textContent = isAnyProcessOpen() ? "Fold" : "Unfold";
    changed("rows");
}

const isAnyProcessOpen = () => allRows.some((row) => !row.parent && !row.folded);

export const rowsHeight = () => shownRows.reduce((sum, row) => sum + row.height, 0);

/** @param {number} top @param {number} bottom */
export const rowsBetween = (top, bottom) =>
    shownRows.filter((row) => row.top <= bottom && row.top + row.height > top);

/** @param {Row} row @param {number} lane */
export const laneTop = (row, lane) => row.top + ROW_PADDING + (row.folded ? 0 : lane * LANE_HEIGHT);

/** @param {Row} row @param {number} y */
export const laneAt = (row, y) =>
    clamp(Math.floor((y - row.top - ROW_PADDING) / LANE_HEIGHT), 0, row.lanes.length - 1);

/** @param {number} event */
const rowOf = (event) => /** @type {Row} */ (rowsByTrack.get(trackOf(event)));

/**
 * Returns the y coordinate of the event's line, or of the folded row that hides the event.
 * @param {number} event
 */
export function topOf(event) {
    const row = standIn(rowOf(event));
    return laneTop(row, row.folded ? 0 : sliceHolding(row.lanes, event));
}

/** Unfolds the rows around an event, and scrolls to it. @param {number} event */
export function revealRow(event) {
    const row = rowOf(event);
    if (row.folded || standIn(row) !== row) {
        for (let outer = /** @type {Row | null} */ (row); outer; outer = outer.parent) {
            outer.folded = false;
        }
        layOutRows();
    }
    const scroller = byId("rows");
    const top = topOf(event);
    scroller.scrollTop = clamp(scroller.scrollTop,
        top + 2 * LANE_HEIGHT - scroller.clientHeight, top - LANE_HEIGHT);
}

export function startRows() {
    trace.processes.forEach(addProcessRows);
    byId("fold").hidden = trace.processes.length < 2;
    byId("fold").onclick = () => {
        const folded = isAnyProcessOpen();
        allRows.filter((row) => !row.parent).forEach((row) => Object.assign(row, { folded }));
        layOutRows();
    };
    byId("rows").onscroll = () => changed("rows");
    byId("nothing").hidden = trace.job.events > 0;
    layOutRows();
}
