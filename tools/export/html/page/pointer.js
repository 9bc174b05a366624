// Handles the mouse, the touch pad and touch on the timeline.
import { byId, element, factList, followDrag, placeIn } from "./dom.js";
import { exactBytes, formatBytes, formatTime } from "./format.js";
import { laneAt, rowsBetween } from "./rows.js";
import { clearSelection, select, zoomToSelection } from "./selection.js";
import { changed, onChange, state } from "./state.js";
import { hideTip, showEventTip, showTip } from "./tooltip.js";
import { firstAtLeast, NO_EVENT, trace } from "./trace.js";
import { panBy, plotWidth, timeAt, zoomBy } from "./view.js";

const REACH_PIXELS = 3;
const LEAST_DRAG_PIXELS = 4;

/** The latest event of each pointer that is pressed, by pointer id. */
const pressedAt = /** @type {Map<number, PointerEvent>} */ (new Map());

/** The mouse's position across the plot, from 0 to 1. The zoom keys zoom around it. */
export const zoomCentre = { share: 0.5 };

/** @param {MouseEvent} pointer */
function placeOnPlot(pointer) {
    const { x, y } = placeIn(byId("plot"), pointer);
    const top = y + byId("rows").scrollTop;
    return { x, ns: timeAt(x), top, row: rowsBetween(top, top).at(0) };
}

/**
 * Returns the event nearest to the pointer within REACH_PIXELS, or NO_EVENT.
 * @param {MouseEvent} pointer
 */
function eventUnder(pointer) {
    const { ns, top, row } = placeOnPlot(pointer);
    const lanes = row?.folded ? row.lanes
        : row?.kind === "events" ? [row.lanes[laneAt(row, top)]] : [];
    let [best, least] = [NO_EVENT, REACH_PIXELS * state.span / plotWidth()];
    for (const { first, last } of lanes) {
        const next = firstAtLeast(trace.end, first, last, ns);
        for (const event of [next, next - 1].filter((near) => near >= first && near < last)) {
            const distance = Math.max(0, trace.start[event] - ns, ns - trace.end[event]);
            if (distance < least) {
                [best, least] = [event, distance];
            }
        }
    }
    return best;
}

/** @param {number} event */
function setHovered(event) {
    if (event !== state.hovered) {
        state.hovered = event;
        byId("plot").style.cursor = event === NO_EVENT ? "" : "pointer";
        changed("hover");
    }
}

function stopHovering() {
    setHovered(NO_EVENT);
    hideTip();
}

/** @param {MouseEvent} pointer */
function hover(pointer) {
    const { x, ns, row } = placeOnPlot(pointer);
    zoomCentre.share = x / plotWidth();
    setHovered(eventUnder(pointer));
    if (state.hovered !== NO_EVENT) {
        showEventTip(pointer, state.hovered);
    } else if (row?.kind === "memory" && row.track) {
        const next = firstAtLeast(trace.start, row.track.first, row.track.last, ns);
        const bytes = next > row.track.first ? trace.value[next - 1] : 0;
        showTip(pointer, element("h2", {}, row.name), factList([
            ["In use", `${formatBytes(bytes)} (${exactBytes(bytes)})`], ["At", formatTime(ns)]]));
    } else {
        hideTip();
    }
}

/**
 * A drag measures a time range, which stays marked. A click in that range zooms to it.
 * @param {PointerEvent} press
 */
function measure(press) {
    const from = placeOnPlot(press).ns;
    let hasMoved = false;
    followDrag(press, (event) => {
        const isDrag = Math.abs(event.clientX - press.clientX) >= LEAST_DRAG_PIXELS;
        hasMoved ||= isDrag;
        if (hasMoved) {
            state.measured = isDrag ? [from, placeOnPlot(event).ns] : null;
            changed("hover");
        }
    }, () => {
        const ends = state.measured;
        if (!hasMoved && ends && from >= Math.min(...ends) && from <= Math.max(...ends)) {
            zoomToSelection();
        } else if (!hasMoved) {
            state.measured = null;
        }
        changed("selection");
    });
}

/** A click on nothing clears the selection. @param {PointerEvent} press */
function clickPlot(press) {
    const event = eventUnder(press);
    state.measured = null;
    if (event === NO_EVENT) {
        clearSelection();
    } else {
        select(event);
    }
}

/** Dragging with one pointer pans, and pinching with two zooms. @param {PointerEvent} press */
function drag(press) {
    let hasMoved = false;
    pressedAt.set(press.pointerId, press);
    followDrag(press, (event) => {
        const last = pressedAt.get(press.pointerId) ?? press;
        const other = [...pressedAt.values()].find((pressed) => pressed !== last);
        hasMoved ||= other !== undefined ||
            Math.hypot(event.x - press.x, event.y - press.y) >= LEAST_DRAG_PIXELS;
        if (!hasMoved) {
            return;
        }
        pressedAt.set(press.pointerId, event);
        if (other) {
            const [then, now] = [last, event].map(({ x }) => Math.max(20, Math.abs(x - other.x)));
            zoomBy(then / now, placeOnPlot(other).x / plotWidth());
        } else {
            panBy((last.x - event.x) / plotWidth());
            byId("rows").scrollTop += last.y - event.y;
        }
    }, () => {
        pressedAt.delete(press.pointerId);
        if (!hasMoved) {
            clickPlot(press);
        }
    });
}

/** @param {WheelEvent} event */
function turnWheel(event) {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const [across, down] = [event.deltaX * unit, event.deltaY * unit];
    if (event.shiftKey || Math.abs(across) > Math.abs(down)) {
        panBy((across || down) / plotWidth());
    } else {
        // Browsers report a touch pad's pinch as small wheel movements with Ctrl held.
        const rate = event.ctrlKey && Math.abs(down) < 50 ? 0.012 : 0.003;
        zoomBy(Math.exp(down * rate), placeOnPlot(event).x / plotWidth());
    }
}

export function startPointer() {
    const [plot, ruler] = [byId("plot"), byId("ruler")];
    plot.onpointerdown = (press) => {
        if (press.button === 0) {
            stopHovering();
            (press.shiftKey ? measure : drag)(press);
        }
    };
    ruler.onpointerdown = (press) => press.button || measure(press);
    plot.onpointermove = (event) => event.buttons || hover(event);
    plot.onpointerleave = () => {
        zoomCentre.share = 0.5;
        stopHovering();
    };
    plot.ondblclick = zoomToSelection;
    plot.onwheel = ruler.onwheel = turnWheel;
    onChange(["view", "rows"], stopHovering);
}
