// The Bandwidth tab: plots each timed copy's bandwidth against its size, on log scales.
import { element, freshContext, swatch } from "./dom.js";
import { formatBytes, formatCount, formatRate, withoutZeros } from "./format.js";
import { titledChart } from "./histogram.js";
import { drawLogGrid, logAxis, SERIES_COLORS, watchDots } from "./logchart.js";
import { rowName } from "./names.js";
import { visitEvents } from "./scope.js";
import { goToEvent } from "./selection.js";
import { changed, state } from "./state.js";
import { isMeasured } from "./summary.js";
import { showEventTip } from "./tooltip.js";
import { durationOf, typeOf, withStaging } from "./trace.js";

/**
 * @typedef {{name: string, color: string, events: number[], bytes: number, ns: number}} Series
 * @typedef {{x: number, y: number, event: number}} Dot
 */

const CHART_MARGIN = { left: 68, right: 24, top: 14, bottom: 24 };
const DOT_RADIUS = 3.5;

/** Colours and hidden series are stored by series name, so that they survive a redraw. */
const seriesColors = /** @type {Map<string, string>} */ (new Map());
const hiddenSeries = /** @type {Set<string>} */ (new Set());

/** @param {number} event */
const sizeOf = (event) => typeOf(event).bytes ?? 0;

/** @param {number} event */
const rateOf = (event) => sizeOf(event) / withStaging(event) * 1e9;

/** Groups the timed copies into one series for each direction and kind of host memory. */
function gatherSeries() {
    const byName = /** @type {Map<string, Series>} */ (new Map());
    const byType = /** @type {Map<object, Series>} */ (new Map());
    /** @param {import("./trace.js").Type} type */
    const seriesOf = (type) => {
        const name = rowName(type);
        const color = seriesColors.get(name) ??
            SERIES_COLORS[seriesColors.size % SERIES_COLORS.length];
        const series = byName.get(name) ?? { name, color, events: [], bytes: 0, ns: 0 };
        seriesColors.set(name, color);
        byName.set(name, series);
        byType.set(type, series);
        return series;
    };
    visitEvents("Memory operations", state.scope, (event) => {
        const type = typeOf(event);
        if (type.kind === "copy" && type.bytes && isMeasured(type) && durationOf(event)) {
            const series = byType.get(type) ?? seriesOf(type);
            series.events.push(event);
            series.bytes += type.bytes;
            series.ns += withStaging(event);
        }
    });
    return [...byName.values()];
}

/**
 * Draws the chart, and returns its dots. Copies that would hide one another share one dot.
 * @param {HTMLCanvasElement} canvas
 * @param {Series[]} all
 */
function drawBandwidth(canvas, all) {
    const context = freshContext(canvas);
    const { left, top } = CHART_MARGIN;
    const right = canvas.clientWidth - CHART_MARGIN.right;
    const bottom = canvas.clientHeight - CHART_MARGIN.bottom;
    const copies = all.flatMap((series) => series.events);
    const across = logAxis(copies.map(sizeOf), left, right, 56);
    const up = logAxis(copies.map(rateOf), bottom, top, 22);
    drawLogGrid(context, across, up, (size) => withoutZeros(formatBytes(size)),
        (rate) => withoutZeros(formatRate(rate)));

    const dots = /** @type {Dot[]} */ ([]);
    for (const { color, events } of all.filter(({ name }) => !hiddenSeries.has(name))) {
        const taken = /** @type {Set<number>} */ (new Set());
        context.fillStyle = `${color}b0`;
        for (const event of events) {
            const [x, y] = [across.place(sizeOf(event)), up.place(rateOf(event))];
            const cell = (x >> 1) << 16 | y >> 1;
            if (!taken.has(cell)) {
                taken.add(cell);
                dots.push({ x, y, event });
                context.beginPath();
                context.arc(x, y, DOT_RADIUS, 0, 2 * Math.PI);
                context.fill();
            }
        }
    }
    return dots;
}

/** @param {Series} series */
function legendEntry({ name, color, events, bytes, ns }) {
    const onclick = () => {
        if (!hiddenSeries.delete(name)) {
            hiddenSeries.add(name);
        }
        changed("tables");
    };
    const figures = [events.length > 1 ? `${formatCount(events.length)} copies` : "1 copy",
        formatBytes(bytes), formatRate(bytes / ns * 1e9)];
    return element("button",
        { className: "plain", ariaPressed: String(!hiddenSeries.has(name)), onclick },
        swatch(color), name, element("div", { className: "faint" }, figures.join(" · ")));
}

/** @param {HTMLElement} sheet */
export function showBandwidth(sheet) {
    const all = gatherSeries();
    if (!all.length) {
        sheet.replaceChildren(element("p", { className: "faint" }, "No copy here has a time."));
        return;
    }
    const canvas = element("canvas", { role: "img", ariaLabel: "Bandwidth against size" });
    sheet.replaceChildren(element("div", { className: "logchart bandwidth" },
        titledChart(canvas, "Size of the copy (log scale)", "Bandwidth (log scale)"),
        element("div", { className: "legend" }, ...all.map(legendEntry))));
    watchDots(canvas, drawBandwidth(canvas, all),
        (pointer, dot) => showEventTip(pointer, dot.event), (dot) => goToEvent(dot.event));
}
