// Selects events, and moves the view to them. Selecting a range or a step also makes it the scope
// of the tables, and it stays so while other events are selected.
import { RunPart } from "./part.js";
import { revealRow } from "./rows.js";
import { setScope } from "./scope.js";
import { changed, state } from "./state.js";
import { durationOf, isPart, linkedTo, NO_EVENT, sliceHolding, trace, trackOf, typeOf }
    from "./trace.js";
import { jumpTo, plotWidth, restingView } from "./view.js";

const LEAST_SHOWN_PIXELS = 6;
const LEAST_FRAMED_NS = 1000;

/** The user's last choice between a range's two kinds of work. It holds for the next range too. */
let wantsQueued = false;

/** @param {number} event Or NO_EVENT. */
export function select(event) {
    const isNew = event !== state.selected;
    state.selected = event;
    state.linked = event === NO_EVENT ? [] : linkedTo(event);
    state.focus = event === NO_EVENT ? null : typeOf(event);
    if (isNew && isPart(event)) {
        const { stream, thread } = trackOf(event);
        setScope({ part: RunPart.of(stream ? state.linked[0] : event, !thread || wantsQueued) });
    }
    changed("selection");
}

/** Takes the same range's other kind of work, or no part at all. @param {RunPart | null} part */
export function choosePart(part) {
    wantsQueued = part?.isQueued ?? false;
    setScope({ part });
    if (!part && isPart(state.selected)) {
        select(NO_EVENT);
    }
}

/** Drops the selected event, the range or step in scope, and the measurement. */
export function clearSelection() {
    state.measured = null;
    select(NO_EVENT);
    choosePart(null);
}

/**
 * Zooms so that a time range takes the fraction `share` of the plot's width.
 * @param {number} from @param {number} to @param {number} share
 */
function zoomToTime(from, to, share, move = jumpTo) {
    const span = Math.max(to - from, LEAST_FRAMED_NS) / share;
    move((from + to - span) / 2, span);
}

/** @param {number} event @param {number} share As for zoomToTime. */
export const zoomToEvent = (event, share = 0.6, move = jumpTo) =>
    zoomToTime(trace.start[event], trace.end[event], share, move);

/** Shows a range or step together with its GPU work. @param {RunPart} part */
export function zoomToPart(part, move = jumpTo) {
    const slices = [...part.events.map((first) => ({ first, last: first + 1 })), ...part.work()];
    zoomToTime(slices.reduce((ns, { first }) => Math.min(ns, trace.start[first]), Infinity),
        slices.reduce((ns, { last }) => Math.max(ns, trace.end[last - 1]), 0), 0.9, move);
}

/** Zooms to the measured time, or else to the selected event. */
export function zoomToSelection() {
    const { measured, selected } = state;
    if (measured) {
        state.measured = null;
        jumpTo(Math.min(...measured), Math.abs(measured[1] - measured[0]));
    } else if (selected !== NO_EVENT) {
        zoomToEvent(selected);
    }
}

/**
 * Selects an event, and moves the view only if that is needed to see the event.
 * @param {number} event
 */
export function goToEvent(event, move = jumpTo) {
    const { from, span } = restingView();
    const duration = durationOf(event);
    select(event);
    revealRow(event);
    if (duration > span) {
        zoomToEvent(event, 0.6, move);
    } else if (duration && duration / span * plotWidth() < LEAST_SHOWN_PIXELS) {
        zoomToEvent(event, 0.1, move);
    } else if (trace.start[event] < from || trace.end[event] > from + span) {
        move(trace.start[event] + (duration - span) / 2, span);
    }
}

export function followLink() {
    if (state.linked.length) {
        goToEvent(state.linked[0]);
    }
}

/** Goes to the next or previous event in the selected event's lane. @param {1 | -1} direction */
export function stepInLane(direction) {
    if (state.selected !== NO_EVENT) {
        const { lanes } = trackOf(state.selected);
        const { first, last } = lanes[sliceHolding(lanes, state.selected)];
        const event = state.selected + direction;
        if (event >= first && event < last) {
            goToEvent(event);
        }
    }
}
