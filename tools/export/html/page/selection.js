// Selects events, and moves the view to them.
import { revealRow } from "./rows.js";
import { changed, state } from "./state.js";
import { durationOf, linkedTo, NO_EVENT, sliceHolding, trace, trackOf, typeOf } from "./trace.js";
import { glideTo, plotWidth, restingView } from "./view.js";

const LEAST_SHOWN_PIXELS = 6;
const LEAST_FRAMED_NS = 1000;

/** @param {number} event Or NO_EVENT. */
export function select(event) {
    state.selected = event;
    state.linked = event === NO_EVENT ? [] : linkedTo(event);
    state.focus = event === NO_EVENT ? null : typeOf(event);
    changed("selection");
}

/**
 * Zooms so that the event takes the fraction `share` of the plot's width.
 * @param {number} event @param {number} share
 */
export function zoomToEvent(event, share = 0.6, move = glideTo) {
    const span = Math.max(durationOf(event), LEAST_FRAMED_NS) / share;
    move(trace.start[event] + (durationOf(event) - span) / 2, span);
}

/**
 * Selects an event, and moves the view only if that is needed to see the event.
 * @param {number} event
 */
export function goToEvent(event, move = glideTo) {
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
