// The scope of the tables: the whole run, the selected range or step, the time in view, or what the
// last two have in common.
import { changed, state } from "./state.js";
import { durationOf, NO_EVENT, sliceBetween, trace, trackOf, typeOf, WORK_ROLES }
    from "./trace.js";
import { restingView } from "./view.js";

/**
 * A scope never changes, so figures can be cached by it.
 * @typedef {object} Scope
 * @property {import("./part.js").RunPart | null} part
 * @property {{from: number, to: number} | null} view
 */

/**
 * What a scope has of some launches of a graph.
 * @typedef {object} LaunchShare
 * @property {number} count The fraction of the launches.
 * @property {number} length Their mean length, over that of all the launches.
 * @property {number} shown The fraction of their time that is in view.
 */

/** @type {Scope} */
export const WHOLE_RUN = state.scope;

const launchShares = /** @type {WeakMap<Scope, Map<unknown, LaunchShare>>} */ (new WeakMap());

/** @param {Partial<Scope>} changes */
export function setScope(changes) {
    const scope = { ...state.scope, ...changes };
    if (scope.part !== state.scope.part || scope.view !== state.scope.view) {
        state.scope = scope.part || scope.view ? scope : WHOLE_RUN;
        changed("tables", "scope");
    }
}

/** Makes the scope the time in view, or frees it from the view. @param {boolean} isOn */
export function limitToView(isOn) {
    const [{ from, span }, { view }] = [restingView(), state.scope];
    if (!isOn || view?.from !== from || view.to !== from + span) {
        setScope({ view: isOn ? { from, to: from + span } : null });
    }
}

/** Returns words to put after a noun, as in "GPU work in view". @param {Scope} scope */
export const scopeWords = ({ part, view }) =>
    (part ? ` in ${part.title()}` : "") + (!view ? "" : part ? " and in view" : " in view");

/** Says how to get more than an empty table. */
export const emptyAdvice = () => (state.scope.view ? "Zoom out, or clear In view only."
    : state.scope.part ? "Press Esc to cover the whole run." : "");

/** @param {Scope} scope @param {number} event */
const isInScope = ({ part, view }, event) =>
    (!part || part.firstAmong(event, event + 1) !== NO_EVENT) &&
    (!view || (trace.end[event] >= view.from && trace.start[event] < view.to));

/** Returns how much of an event's duration counts. @param {Scope} scope @param {number} event */
export const durationIn = ({ view }, event) => (!view ? durationOf(event) : Math.round(
    Math.min(trace.end[event], view.to) - Math.max(trace.start[event], view.from)));

/**
 * Visits the scope's events. Work "in graph" has no one time, so all of it is visited, and runsOf
 * says how much of it counts.
 * @param {import("./summary.js").Subject} subject @param {Scope} scope
 * @param {(event: number) => void} visit
 */
export function visitEvents(subject, { part, view }, visit) {
    const roles = subject === "Calls" ? ["calls"] : subject === "Ranges" ? ["ranges", "spans"]
        : ["ops", "untimed", "inGraph"];
    for (const track of trace.tracks.filter(({ role }) => roles.includes(role))) {
        const isWhole = track.role === "inGraph";
        for (const slice of part && !isWhole ? part.slicesOf(track) : track.lanes) {
            const { first, last } =
                view && !isWhole ? sliceBetween(slice, view.from, view.to) : slice;
            for (let event = first; event < last; event++) {
                visit(event);
            }
        }
    }
}

/**
 * Measures the launches that work "in graph" stands for. If the trace does not say which those are,
 * the work counts only where the scope has all the launches that could be.
 * @param {number} event @param {Scope} scope @returns {LaunchShare}
 */
function measureLaunches(event, scope) {
    const [{ withinLaunch }, { process, stream }] = [typeOf(event), trackOf(event)];
    const [start, end] = withinLaunch ? [trace.start[event], trace.end[event]] : [0, Infinity];
    const lanes = process.tracks.filter((track) => WORK_ROLES.includes(track.role) &&
        (!withinLaunch || track.stream?.index === stream?.index)).flatMap((track) => track.lanes);
    let [launches, kept, allNs, keptNs, cutNs] = [0, 0, 0, 0, 0];
    for (const { first, last } of lanes.map((lane) => sliceBetween(lane, start, end + 1))) {
        for (let at = first; at < last; at++) {
            const { kind, itemized, inferred } = typeOf(at);
            if (kind === "graph" && itemized === withinLaunch &&
                trace.start[at] >= start && trace.end[at] <= end) {
                const ns = inferred ?? Math.max(durationOf(at), 1);
                [launches, allNs] = [launches + 1, allNs + ns];
                if (isInScope(scope, at)) {
                    [kept, keptNs] = [kept + 1, keptNs + ns];
                    cutNs += durationOf(at) - durationIn(scope, at);
                }
            }
        }
    }
    return !kept || (!withinLaunch && kept < launches) ? { count: 0, length: 0, shown: 0 }
        : { count: kept / launches, length: (keptNs / kept) / (allNs / launches),
            shown: 1 - cutNs / keptNs };
}

/**
 * Returns how many times work "in graph" ran within the scope, how long each run took, and the
 * fraction of that time that counts. It runs in each of its launches, by that launch's length.
 * @param {number} event @param {Scope} scope
 */
export function runsOf(event, scope) {
    const { repeats = 0, withinLaunch } = typeOf(event);
    const [start, end, { view }] = [trace.start[event], trace.end[event], scope];
    if (scope === WHOLE_RUN ||
        (withinLaunch && view && !scope.part && start >= view.from && end < view.to)) {
        return { runs: repeats, ns: trace.value[event], shown: 1 };
    }
    if (withinLaunch && view && (end < view.from || start >= view.to)) {
        return { runs: 0, ns: 0, shown: 0 };
    }
    // The nodes of a graph have the same launches, which are measured once for them all.
    const known = launchShares.get(scope) ?? new Map();
    const track = trackOf(event);
    const key = withinLaunch ? `${track.first} ${withinLaunch} ${start} ${end}` : track.process;
    const share = known.get(key) ?? measureLaunches(event, scope);
    launchShares.set(scope, known.set(key, share));
    return { runs: Math.round(repeats * share.count),
        ns: Math.round(trace.value[event] * share.length), shown: share.shown };
}
