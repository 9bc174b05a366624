// What the user has chosen. Parts of the page change it here, and redraw once a frame.
import { NO_EVENT } from "./trace.js";

/** @typedef {"view"|"rows"|"size"|"theme"|"selection"|"hover"|"search"|"tables"} Topic */

export const state = {
    /** The stretch of time in view. */
    from: 0,
    span: 1,
    selected: NO_EVENT,
    linked: /** @type {number[]} */ ([]),
    hovered: NO_EVENT,
    /** The two ends of a stretch that is being measured. */
    measured: /** @type {number[] | null} */ (null),
    query: "",
    /** During a search: for each event, how many before it match. */
    matches: /** @type {Uint32Array | null} */ (null),
    /** The type whose summary row and histogram are shown. */
    focus: /** @type {import("./trace.js").Type | null} */ (null),
    /** What the summaries cover, if not the whole run. */
    window: /** @type {{from: number, to: number} | null} */ (null),
    wholeNames: false,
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

/** The same, once the changes pause. @param {Topic[]} topics @param {() => void} listener */
export function afterChanges(topics, listener) {
    let timer = 0;
    onChange(topics, () => {
        clearTimeout(timer);
        timer = window.setTimeout(listener, 150);
    });
}
