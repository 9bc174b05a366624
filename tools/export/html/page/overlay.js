// Draws what lies on top of the plot: outlines, arrows from the CPU to the GPU, and the time range
// that the user has measured.
import { clamp } from "./dom.js";
import { formatDuration } from "./format.js";
import { BOX_HEIGHT, topOf } from "./rows.js";
import { state } from "./state.js";
import { theme } from "./theme.js";
import { NO_EVENT, trace, trackOf } from "./trace.js";
import { plotWidth } from "./view.js";

const MOST_ARROWS = 64;

/**
 * Returns the x coordinate of a time. It is clamped, because a canvas draws shapes wrongly if their
 * coordinates are far outside it.
 * @param {number} ns
 */
const xOf = (ns) => clamp((ns - state.from) / state.span * plotWidth(), -1e5, 1e5);

/** @param {CanvasRenderingContext2D} context @param {number} event @param {number} thickness */
function drawOutline(context, event, thickness) {
    const left = xOf(trace.start[event]);
    context.lineWidth = thickness;
    context.strokeRect(left - 0.5, topOf(event) - 0.5, Math.max(2, xOf(trace.end[event]) - left),
        BOX_HEIGHT + 1);
}

/** @param {CanvasRenderingContext2D} context @param {number} cause @param {number} effect */
function drawArrow(context, cause, effect) {
    /** @param {number} event */
    const foot = (event) => Math.min(xOf(trace.start[event]) + 8,
        (xOf(trace.start[event]) + xOf(trace.end[event])) / 2);
    const [x0, y0, x1, y1] = [foot(cause), topOf(cause) + BOX_HEIGHT, foot(effect), topOf(effect)];
    if (y1 <= y0) {
        return;
    }
    const bend = (y1 - y0) * 0.6;
    context.lineWidth = 1.5;
    context.beginPath();
    context.moveTo(x0, y0);
    context.bezierCurveTo(x0, y0 + bend, x1, y1 - bend, x1, y1 - 6);
    context.stroke();
    context.beginPath();
    context.moveTo(x1, y1 - 1);
    context.lineTo(x1 - 4, y1 - 8);
    context.lineTo(x1 + 4, y1 - 8);
    context.fill();
}

/**
 * @param {CanvasRenderingContext2D} context @param {number[]} ends
 * @param {number} top @param {number} height
 */
function drawMeasure(context, ends, top, height) {
    const [left, right] = [xOf(Math.min(...ends)), xOf(Math.max(...ends))];
    const length = formatDuration(Math.round(Math.abs(ends[1] - ends[0])));
    const text = `${length}  ·  F zooms to it`;
    if (right < 0 || left > plotWidth()) {
        return;
    }
    context.fillStyle = theme.wash;
    context.fillRect(left, top, right - left, height);
    context.fillStyle = theme.accent;
    context.fillRect(left, top, 1, height);
    context.fillRect(right, top, 1, height);
    const width = context.measureText(text).width + 12;
    const middle = (Math.max(left, 0) + Math.min(right, plotWidth())) / 2;
    const x = clamp(middle - width / 2, 0, plotWidth() - width);
    context.fillRect(x, top + 3, width, BOX_HEIGHT);
    context.fillStyle = theme.back;
    context.fillText(text, x + 6, top + 3.5 + BOX_HEIGHT / 2);
}

/** @param {CanvasRenderingContext2D} context @param {number} top @param {number} height */
export function drawOverlay(context, top, height) {
    const { selected, hovered, measured } = state;
    context.strokeStyle = context.fillStyle = theme.text;
    if (hovered !== NO_EVENT) {
        drawOutline(context, hovered, 1);
    }
    if (selected !== NO_EVENT) {
        drawOutline(context, selected, 2);
        for (const other of state.linked.slice(0, MOST_ARROWS)) {
            const [cause, effect] = trackOf(other).stream ? [selected, other] : [other, selected];
            drawOutline(context, other, 1);
            drawArrow(context, cause, effect);
        }
    }
    if (measured) {
        drawMeasure(context, measured, top, height);
    }
}
