// Puts the page's address in the browser's history, so that Back undoes a jump, a change of the
// range or step in scope, a zoom of the flame graph, or a spell of panning and zooming.
import { PATH_FIELD } from "./query.js";
import { onChange, state } from "./state.js";
import { restingView } from "./view.js";

/** Panning and zooming with shorter pauses than this is one entry. */
const PAUSE_MS = 1000;

/** The history's current entry. It takes in more movement until the time `openUntil`. */
const entry = { view: "", part: state.scope.part, flame: "", openUntil: 0 };
let hasJumped = false;

const viewKey = () => [restingView().from, restingView().span].map(Math.round).join();
const flameKey = () => (state.query.startsWith(PATH_FIELD) ? state.query : "");

/** @param {number} openUntil */
function noteEntry(openUntil) {
    Object.assign(entry, { view: viewKey(), part: state.scope.part, flame: flameKey(), openUntil });
}

/** Takes over an entry whose address has been read. One that a link has just made has no state. */
export function adoptEntry() {
    history.replaceState("own", "");
    noteEntry(0);
}

/** Adds an entry if the page has gone elsewhere, or updates this one. @param {string} fragment */
export function recordAddress(fragment) {
    const [now, hasMoved] = [performance.now(), viewKey() !== entry.view];
    const isLeap =
        state.scope.part !== entry.part || flameKey() !== entry.flame || (hasMoved && hasJumped);
    if (fragment !== location.hash.slice(1)) {
        const isNew = isLeap || (hasMoved && now > entry.openUntil);
        history[isNew ? "pushState" : "replaceState"]("own", "", `#${fragment}`);
    }
    noteEntry(isLeap ? 0 : hasMoved ? now + PAUSE_MS : entry.openUntil);
    hasJumped = false;
}

export const startHistory = () => onChange(["jump"], () => (hasJumped = true));
