// Decides which events are lit on the timeline, while the others are dimmed.
import { state } from "./state.js";
import { firstAtLeast, isPart, NO_EVENT } from "./trace.js";

/**
 * Says what lights events. A search does, except while the range or step in scope is selected.
 * @returns {"part"|"search"|"nothing"}
 */
export function lighting() {
    const { matches, scope, selected } = state;
    return scope.part && (!matches || isPart(selected)) ? "part" : matches ? "search" : "nothing";
}

/**
 * Returns the first lit event from `first` up to `last`, or NO_EVENT.
 * @param {number} first @param {number} last
 */
export function firstLit(first, last) {
    const { matches, scope: { part } } = state;
    if (part && lighting() === "part") {
        return part.firstAmong(first, last);
    }
    return matches && matches[last] > matches[first]
        ? firstAtLeast(matches, first, last, matches[first] + 1) - 1 : NO_EVENT;
}

/** @param {number} event */
export const isDimmed = (event) =>
    lighting() !== "nothing" && firstLit(event, event + 1) === NO_EVENT;
