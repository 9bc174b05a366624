// The page's shared state. A module changes `state` and calls changed(); the listeners for that
// topic then run once, at the next animation frame.
import { NO_EVENT } from "./trace.js";

/**
 * A "jump" is a move to another place, as against panning and zooming.
 * @typedef {"view"|"jump"|"rows"|"size"|"theme"|"selection"|"hover"|"search"|"scope"|
 *     "tables"} Topic
 */

export const state = {
    /** The time range in view: its start and its length, in nanoseconds. */
    from: 0,
    span: 1,
    selected: NO_EVENT,
    linked: /** @type {number[]} */ ([]),
    hovered: NO_EVENT,
    /** The two ends of the time range that the user has measured. */
    measured: /** @type {number[] | null} */ (null),
    query: "",
    /** During a search, matches[i] is the number of matching events with an index below i. */
    matches: /** @type {Uint32Array | null} */ (null),
    /** The type whose summary row and histogram are shown. */
    focus: /** @type {import("./trace.js").Type | null} */ (null),
    /** What the tables cover. Change it with setScope. */
    scope: /** @type {import("./scope.js").Scope} */ ({ part: null, view: null }),
    /** The column that sorts the tables. One that lacks it has its own order. */
    order: { title: "", isAscending: false },
    wholeNames: false,
    /** Whether stacks and the flame graph show the frames that are not the user's own. */
    libraryFrames: false,
};

const listeners = /** @type {{topics: Topic[], listener: () => void}[]} */ ([]);
const changes = /** @type {Set<Topic>} */ (new Set());

function tellListeners() {
    const due = listeners.filter(({ topics }) => topics.some((topic) => changes.has(topic)));
    changes.clear();
    due.forEach(({ listener }) => listener());
}

/** @param {Topic[]} topics */
export function changed(...topics) {
    if (!changes.size) {
        requestAnimationFrame(tellListeners);
    }
    topics.forEach((topic) => changes.add(topic));
}

/** @param {Topic[]} topics @param {() => void} listener */
export function onChange(topics, listener) {
    listeners.push({ topics, listener });
}

/**
 * Like onChange, but calls the listener only after the changes have paused.
 * @param {Topic[]} topics @param {() => void} listener
 */
export function afterChanges(topics, listener) {
    let timer = 0;
    onChange(topics, () => {
        clearTimeout(timer);
        timer = window.setTimeout(listener, 150);
    });
}
