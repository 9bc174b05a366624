// Finds events by name or place, and steps through the matches in time order. Some things are drawn
// twice: a range on its thread and on each stream, and a launch as a call and as its work. All that
// match are lit, but only the range on its thread, or the work, is counted and stepped to.
import { byId, inputById } from "./dom.js";
import { formatCount } from "./format.js";
import { testFor } from "./query.js";
import { goToEvent } from "./selection.js";
import { changed, onChange, state } from "./state.js";
import { firstAtLeast, MEMORY_ROLES, NO_EVENT, trace, UNDRAWN_ROLES, WORK_ROLES }
    from "./trace.js";
import { restingView } from "./view.js";

/** @typedef {import("./trace.js").Slice} Slice */

/** Like state.matches, but only for the matches that are counted. */
let countedMatches = new Uint32Array();
/** The lanes that contain at least one of those. */
let matchingLanes = /** @type {Slice[]} */ ([]);
/** Some work matches that ran inside graph launches, and has no place on the timeline. */
let hasUndrawnMatch = false;

/** @param {string} query */
function findMatches(query) {
    const test = testFor(query);
    const { place, type } = trace;
    const matches = state.matches ?? new Uint32Array(trace.type.length + 1);
    const step = Number(/^"?Step (\d+)"?( ·|$)/.exec(query)?.[1]);
    hasUndrawnMatch = false;
    for (const { role, first, last } of trace.tracks) {
        const isSought = Number(![...UNDRAWN_ROLES, ...MEMORY_ROLES].includes(role));
        let found = 0;
        for (let event = first; event < last; event++) {
            const isMatch = role === "steps" ? Number(trace.value[event] === step)
                : test(place[event], type[event]);
            matches[event + 1] = matches[event] + (isMatch & isSought);
            found |= isMatch;
        }
        hasUndrawnMatch ||= found > 0 && role === "inGraph";
    }
    countMatches(matches);
    return matches;
}

/**
 * Returns the sorted ids of the calls whose work matches.
 * @param {import("./trace.js").Process} process @param {Uint32Array} matches
 */
function callsOfMatchingWork({ tracks }, matches) {
    const ids = [];
    for (const { first, last } of tracks.filter(({ role }) => WORK_ROLES.includes(role))) {
        for (let event = first; event < last; event++) {
            if (matches[event + 1] > matches[event]) {
                ids.push(trace.value[event]);
            }
        }
    }
    return Float64Array.from(ids).sort();
}

/** @param {Uint32Array} matches */
function countMatches(matches) {
    const counts = countedMatches =
        countedMatches.length ? countedMatches : new Uint32Array(matches.length);
    for (const process of trace.processes) {
        let ids = /** @type {Float64Array | null} */ (null);
        /** @param {number} id */
        const hasMatchingWork = (id) => {
            ids ??= callsOfMatchingWork(process, matches);
            return ids[firstAtLeast(ids, 0, ids.length, id)] === id;
        };
        for (const { role, first, last } of process.tracks) {
            for (let event = first; event < last; event++) {
                counts[event + 1] = counts[event] + Number(matches[event + 1] > matches[event] &&
                    role !== "projections" &&
                    !(role === "calls" && hasMatchingWork(trace.value[event])));
            }
        }
    }
    matchingLanes = trace.tracks.flatMap(({ lanes }) => lanes)
        .filter(({ first, last }) => counts[last] > counts[first]);
}

/** @param {string} query */
export function search(query) {
    inputById("search").value = query;
    state.query = query.trim();
    state.matches = state.query ? findMatches(state.query) : null;
    changed("search");
}

/**
 * Returns the position in `lane` at which an event with start `ns` and index `event` would belong,
 * that is, the first event that does not sort before it. Events sort by start, and then by index.
 * @param {Slice} lane @param {number} ns @param {number} event
 */
function placeInLane(lane, ns, event) {
    const first = firstAtLeast(trace.start, lane.first, lane.last, ns);
    return Math.max(first, Math.min(event, firstAtLeast(trace.start, first, lane.last, ns + 1)));
}

/** @param {number} ns */
export function matchesBefore(ns, event = 0) {
    const matches = countedMatches;
    return state.matches ? matchingLanes.reduce(
        (sum, lane) => sum + matches[placeInLane(lane, ns, event)] - matches[lane.first], 0) : 0;
}

/** @param {number} ns @param {number} event @param {1 | -1} direction */
function nearestMatch(ns, event, direction) {
    const matches = countedMatches;
    let best = NO_EVENT;
    for (const lane of matchingLanes) {
        const number = matches[placeInLane(lane, ns, event)] + (direction > 0 ? 1 : 0);
        if (number > matches[lane.first] && number <= matches[lane.last]) {
            const found = firstAtLeast(matches, lane.first, lane.last, number) - 1;
            const order = trace.start[found] - trace.start[best] || found - best;
            best = best === NO_EVENT || order * direction < 0 ? found : best;
        }
    }
    return best;
}

/**
 * Goes to the next or previous match. It starts from the selected event if that is in view, and
 * otherwise from the edge of the view.
 * @param {1 | -1} direction
 */
export function stepToMatch(direction) {
    const { matches, selected } = state;
    if (!matches || !matchingLanes.length) {
        return;
    }
    const { from, span } = restingView();
    const found = trace.end[selected] >= from && trace.start[selected] <= from + span
        ? nearestMatch(trace.start[selected], selected + Math.max(0, direction), direction)
        : nearestMatch(direction > 0 ? from : from + span, 0, direction);
    goToEvent(found !== NO_EVENT ? found : nearestMatch(-direction * Infinity, 0, direction));
}

function showFound() {
    const { matches, selected, linked } = state;
    const total = matches ? countedMatches[countedMatches.length - 1] : 0;
    const match = matches && matches[selected + 1] > matches[selected]
        ? [selected, ...linked].find((one) => countedMatches[one + 1] > countedMatches[one])
        : undefined;
    const number = match !== undefined && matchesBefore(trace.start[match], match) + 1;
    byId("found").textContent = !matches ? ""
        : number ? `${formatCount(number)} of ${formatCount(total)}`
        : !total && hasUndrawnMatch ? "only inside graphs" : `${formatCount(total)} found`;
    byId("previous").hidden = byId("next").hidden = !total;
}

export function startSearch() {
    const input = inputById("search");
    input.oninput = () => search(input.value);
    input.onkeydown = (event) => {
        // Enter hands the keys back to the timeline, where it steps on. If nothing matches, the
        // user has more to type.
        const isFruitless = state.matches && !matchingLanes.length;
        if (event.key === "Enter" && !event.isComposing && !isFruitless) {
            event.stopPropagation();
            byId("plot").focus();
            stepToMatch(event.shiftKey ? -1 : 1);
        }
    };
    byId("previous").onclick = () => stepToMatch(-1);
    byId("next").onclick = () => stepToMatch(1);
    onChange(["search", "selection"], showFound);
}
