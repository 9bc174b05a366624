// Draws the timeline's rows that are in view.
import { byId, canvasById, freshContext } from "./dom.js";
import { isDimmed } from "./lighting.js";
import { boxName } from "./names.js";
import { drawOverlay } from "./overlay.js";
import { BOX_HEIGHT, laneAt, laneTop, rowsBetween } from "./rows.js";
import { rulerTicks } from "./ruler.js";
import { onChange, state } from "./state.js";
import { stepLabel } from "./steps.js";
import { Strips } from "./strips.js";
import { theme } from "./theme.js";
import { firstAtLeast, isPart, trace, typeOf } from "./trace.js";

/**
 * @typedef {import("./rows.js").Row} Row
 * @typedef {CanvasRenderingContext2D} Context
 * @typedef {{event: number, left: number, width: number, top: number}} Box
 */

const TICK_HEIGHT = 8;
const BOX_TEXT_COLOR = "#10151d";
const LEAST_HATCHED_WIDTH = 6;
const LEAST_NAMED_WIDTH = 28;
const MOST_NAME_CHARACTERS = 300;

/** Caches each type's label, and the mean width of that label's characters. */
const boxTexts = /** @type {WeakMap<object, {text: string, each: number}>} */ (new WeakMap());

/** @param {number} y */
const onPixel = (y) => Math.round(y * devicePixelRatio) / devicePixelRatio;

/**
 * @param {Context} context @param {ArrayLike<number>} shares Fractions of `height`, left to right.
 * @param {number} width @param {number} bottom @param {number} height
 */
export function drawArea(context, shares, width, bottom, height) {
    const step = width / shares.length;
    for (let at = 0, next = 1; at < shares.length; at = next++) {
        while (next < shares.length && Math.abs(shares[next] - shares[at]) < 1e-6) {
            next++;
        }
        if (shares[at] > 1e-9) {
            const tall = Math.max(1, shares[at] * height);
            const left = onPixel(at * step);
            context.fillRect(left, bottom - tall, onPixel(next * step) - left, tall);
        }
    }
}

/** @param {Context} context @param {Row} row @param {number} width */
function drawChart(context, { busy, peaks, track, top, height, label }, width) {
    const count = Math.ceil(width / 2);
    const step = state.span / count;
    const from = Math.round(state.from / step) * step;
    let shares = new Float64Array(count);
    if (busy) {
        shares = busy.shares(from, step, count);
        label?.lastElementChild?.replaceChildren(busy.describe(state.from, state.span));
    } else if (peaks && track) {
        const peak = peaks.highest(0, track.count) || 1;
        let next = firstAtLeast(trace.start, track.first, track.last, from);
        for (let at = 0; at < count; at++) {
            const current = Math.max(track.first, next - 1);
            next = firstAtLeast(trace.start, next, track.last, from + (at + 1) * step);
            shares[at] = peaks.highest(current - track.first, next - track.first) / peak;
        }
    }
    context.fillStyle = busy ? theme.busy : theme.memory;
    context.globalAlpha = busy ? 0.7 : 0.28;
    drawArea(context, shares, width, top + height, height - 5);
    context.globalAlpha = 1;
}

/** @param {Context} context @param {Box} box */
function drawHatching(context, { left, width, top }) {
    context.save();
    context.beginPath();
    context.rect(left, top, width, BOX_HEIGHT);
    context.clip();
    context.beginPath();
    for (let x = left - BOX_HEIGHT; x < left + width; x += 7) {
        context.moveTo(x, top + BOX_HEIGHT);
        context.lineTo(x + BOX_HEIGHT, top);
    }
    Object.assign(context, { strokeStyle: theme.back, globalAlpha: 0.45, lineWidth: 1.5 });
    context.stroke();
    context.restore();
}

/** @param {Context} context @param {Box} box */
function drawBoxText(context, { event, left, width, top }) {
    const type = typeOf(event);
    let known = boxTexts.get(type);
    if (!known) {
        const text = type.kind === "step" ? stepLabel(event, width)
            : boxName(type).slice(0, MOST_NAME_CHARACTERS);
        known = { text, each: context.measureText(text).width / text.length };
        if (type.kind !== "step") {
            boxTexts.set(type, known);
        }
    }
    const room = width - 7;
    const fitting = Math.floor(room / known.each);
    const text = fitting < known.text.length ? `${known.text.slice(0, fitting - 1)}…` : known.text;
    context.fillStyle = isDimmed(event) ? theme.faint : isPart(event) ? theme.text : BOX_TEXT_COLOR;
    context.fillText(text, left + 4, top + BOX_HEIGHT / 2 + 0.5, room);
}

/**
 * Returns the lines to draw between two y coordinates. A line is one lane of an unfolded row, or
 * all the lanes of a folded row.
 * @param {number} top @param {number} bottom
 */
function linesBetween(top, bottom) {
    const lines = [];
    for (const row of rowsBetween(top, bottom)) {
        // Untimed work is drawn as short ticks, so that it is not mistaken for a span.
        const height = row.track?.role === "untimed" ? TICK_HEIGHT : BOX_HEIGHT;
        if (row.folded) {
            lines.push({ top: laneTop(row, 0), height, lanes: row.lanes });
        } else if (row.kind === "events") {
            for (let lane = laneAt(row, top); lane <= laneAt(row, bottom); lane++) {
                lines.push({ top: laneTop(row, lane), height, lanes: [row.lanes[lane]] });
            }
        }
    }
    return lines;
}

/**
 * @param {Context} context @param {Strips} strips @param {number} top @param {number} bottom
 */
function drawEvents(context, strips, top, bottom) {
    const lines = linesBetween(top, bottom);
    const pixels = context.canvas.width;
    const boxes = /** @type {Box[]} */ ([]);
    strips.clear(pixels, lines.length);
    lines.forEach((line, at) => line.lanes.forEach((lane, depth) => {
        strips.paint(at, lane, (event, left, right) => {
            const width = (right - left) / devicePixelRatio;
            if (!depth && width >= LEAST_HATCHED_WIDTH) {
                boxes.push({ event, left: left / devicePixelRatio, width, top: line.top });
            }
        });
    }));
    const picture = strips.finish();
    context.imageSmoothingEnabled = false;
    lines.forEach((line, at) => context.drawImage(picture, 0, at, pixels, 1,
        0, onPixel(line.top), pixels / devicePixelRatio, onPixel(line.height)));
    context.font = `11px ${theme.sans}`;
    for (const box of boxes) {
        if (typeOf(box.event).quality || typeOf(box.event).open) {
            drawHatching(context, box);
        }
        if (box.width >= LEAST_NAMED_WIDTH) {
            drawBoxText(context, box);
        }
    }
}

/** @param {Strips} strips */
function drawPlot(strips) {
    const [canvas, { scrollTop: top, clientHeight: height }] = [canvasById("plot"), byId("rows")];
    canvas.style.height = `${height}px`;
    const width = canvas.clientWidth;
    const context = freshContext(canvas);
    context.fillStyle = theme.grid;
    for (const { x } of rulerTicks()) {
        context.fillRect(onPixel(x), 0, 1, height);
    }
    context.translate(0, -onPixel(top));
    const rows = rowsBetween(top, top + height);
    for (const row of rows) {
        context.fillStyle = theme.raised;
        context.fillRect(0, row.top, width, row.track ? 0 : row.height);
        context.fillStyle = theme.line;
        context.fillRect(0, row.top, width, row.name ? 1 : 0);
    }
    drawEvents(context, strips, top, top + height);
    rows.filter((row) => row.busy || row.peaks).forEach((row) => drawChart(context, row, width));
    drawOverlay(context, top, height);
}

export function startPlot() {
    const strips = new Strips();
    onChange(["view", "rows", "size", "theme", "selection", "hover", "search", "scope"],
        () => drawPlot(strips));
}
