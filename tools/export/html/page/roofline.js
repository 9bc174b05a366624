// The Roofline tab: plots each measured kernel's rate of arithmetic against its operations per byte
// of DRAM traffic, under the GPU's peaks, on log scales.
import { clamp, element, factList, freshContext, swatch } from "./dom.js";
import { counted, formatDuration, formatOperations, formatRate, withoutZeros } from "./format.js";
import { titledChart } from "./histogram.js";
import { drawLogGrid, logAxis, SERIES_COLORS, watchDots } from "./logchart.js";
import { shortenKernel, wholeName } from "./names.js";
import { search } from "./search.js";
import { select } from "./selection.js";
import { changed, state } from "./state.js";
import { theme } from "./theme.js";
import { clipped, showTip } from "./tooltip.js";
import { NO_EVENT, trace } from "./trace.js";

/**
 * The first three are objects in the output of `gtrace analyze -f json`.
 * @typedef {{per_second: number, peak: number}} Roof
 * @typedef {Roof & {kind: string, unit: string}} Arithmetic
 * @typedef {{kernel: string, process: string, launches: number, time_ns: number, verdict: string,
 *     dram: Roof | null, arithmetic: Arithmetic[]}} Roofline
 * @typedef {{kernel: Roofline, work: Arithmetic, intensity: number}} RoofPoint
 * @typedef {RoofPoint & {x: number, y: number, radius: number, isLit: boolean}} RoofDot
 * @typedef {{kind: string, unit: string, peak: number, color: string}} Ceiling
 * @typedef {{left: number, right: number, y: number}} Caption
 * @typedef {import("./logchart.js").LogAxis} Axis
 */

const ROOFLINE_MARGIN = { left: 84, top: 16, bottom: 24 };
/** A point further below the lowest roof, or further from the ridges, is drawn on the edge. */
const ROOFLINE_REACH = 1e4;
const LEADER_WIDTH = 12;
const CAPTION_HEIGHT = 13;
const MOST_CAPTIONS = 12;
const MOST_CAPTION_CHARACTERS = 28;

const hiddenKinds = /** @type {Set<string>} */ (new Set());

export const rooflines = () => trace.job.analysis.rooflines ?? [];

/** Returns the kernels whose launches the search finds, or all of them if there is no search. */
function litKernels() {
    const { matches } = state;
    if (!matches) {
        return rooflines();
    }
    const isFound = new Uint8Array(trace.types.length);
    trace.type.forEach((type, event) => (isFound[type] |= matches[event + 1] - matches[event]));
    const names = new Set(trace.types.filter((_, at) => isFound[at]).map(wholeName));
    return rooflines().filter(({ kernel }) => names.has(kernel));
}

/**
 * Returns a roof for each kind of arithmetic. Peaks vary with the clock and the GPU, so each is the
 * highest among the lit kernels that have it, or else among all.
 * @param {Roofline[]} lit @returns {Ceiling[]}
 */
function ceilingsOf(lit) {
    const byKind = /** @type {Map<string, Arithmetic>} */ (new Map());
    for (const kernels of [rooflines(), lit]) {
        kernels.flatMap(({ arithmetic }) => arithmetic).sort((a, b) => a.peak - b.peak)
            .forEach((work) => byKind.set(work.kind, work));
    }
    return [...new Set(rooflines().flatMap(({ arithmetic }) => arithmetic.map(({ kind }) => kind)))]
        .map((kind, at) => ({ .../** @type {Arithmetic} */ (byKind.get(kind)),
            color: SERIES_COLORS[at % SERIES_COLORS.length] }))
        .sort((a, b) => b.peak - a.peak);
}

/**
 * Without DRAM traffic, a point's intensity is infinite.
 * @param {Roofline} kernel @returns {RoofPoint[]}
 */
const roofPointsOf = (kernel) => kernel.arithmetic.filter((work) => work.per_second > 0)
    .map((work) => ({ kernel, work, intensity: work.per_second / (kernel.dram?.per_second ?? 0) }));

/**
 * Writes a caption at the first of some places where it hides no other, if there is one.
 * @param {CanvasRenderingContext2D} context @param {Caption[]} taken @param {string} text
 * @param {number[][]} places The left end and the middle height of each.
 */
function writeCaption(context, taken, text, places) {
    const { width } = context.measureText(text);
    const free = places.map(([left, y]) => ({ left, right: left + width, y })).find((one) =>
        !taken.some(({ left, right, y }) =>
            one.left < right + 4 && left < one.right + 4 && Math.abs(y - one.y) < CAPTION_HEIGHT));
    if (free) {
        taken.push(free);
        Object.assign(context, { strokeStyle: theme.back, lineWidth: 3, lineJoin: "round" });
        context.strokeText(text, free.left, free.y);
        context.fillText(text, free.left, free.y);
    }
}

/**
 * @param {CanvasRenderingContext2D} context @param {string} color
 * @param {number[]} start @param {number[]} end
 */
function strokeRoof(context, color, start, end) {
    Object.assign(context, { strokeStyle: color, lineWidth: 1.5 });
    context.beginPath();
    context.moveTo(start[0], start[1]);
    context.lineTo(end[0], end[1]);
    context.stroke();
}

/**
 * Draws the roofs of arithmetic, and names them in the right margin, moved apart where they crowd.
 * @param {CanvasRenderingContext2D} context @param {Axis} across @param {Axis} up
 * @param {Ceiling[]} ceilings Highest first. @param {number} bandwidth 0 if it is not known.
 */
function drawFlatRoofs(context, across, up, ceilings, bandwidth) {
    let captionY = -Infinity;
    context.textAlign = "left";
    ceilings.forEach(({ kind, peak, color }, at) => {
        const y = up.place(peak);
        const ridge = bandwidth ? across.place(peak / bandwidth) : across.from;
        captionY = Math.min(Math.max(y, captionY + CAPTION_HEIGHT),
            up.from - CAPTION_HEIGHT * (ceilings.length - 1 - at));
        strokeRoof(context, color, [ridge, y], [across.to, y]);
        strokeRoof(context, color, [across.to, y], [across.to + LEADER_WIDTH, captionY]);
        context.fillStyle = theme.text;
        context.fillText(kind, across.to + LEADER_WIDTH + 4, captionY);
    });
}

/**
 * Draws DRAM's roof up to the rate `highest`, and returns the room that its caption takes.
 * @param {CanvasRenderingContext2D} context @param {Axis} across @param {Axis} up
 * @param {number} highest @param {number} bandwidth @returns {Caption[]}
 */
function drawSlopingRoof(context, across, up, highest, bandwidth) {
    const [foot, top] = [Math.max(up.least, across.least * bandwidth), highest]
        .map((rate) => [across.place(rate / bandwidth), up.place(rate)]);
    const [x, y] = [(foot[0] + top[0]) / 2, (foot[1] + top[1]) / 2];
    const text = `DRAM ${formatRate(bandwidth)}`;
    const half = context.measureText(text).width / 2;
    strokeRoof(context, theme.faint, foot, top);
    context.save();
    context.translate(x, y);
    context.rotate(Math.atan2(top[1] - foot[1], top[0] - foot[0]));
    Object.assign(context, { fillStyle: theme.text, textAlign: "center" });
    context.fillText(text, 0, -11);
    context.restore();
    return [0, 1, 2].map((line) =>
        ({ left: x - half, right: x + half, y: y - line * CAPTION_HEIGHT }));
}

/**
 * Draws the dots, and names the longest lit kernels where there is room.
 * @param {CanvasRenderingContext2D} context @param {RoofDot[]} dots Longest kernel first.
 * @param {Ceiling[]} ceilings @param {Caption[]} taken @param {Axis} across
 */
function drawRoofDots(context, dots, ceilings, taken, across) {
    const colors = new Map(ceilings.map(({ kind, color }) => [kind, color]));
    const lit = dots.filter(({ isLit }) => isLit);
    for (const { x, y, radius, work, isLit } of [...dots.filter((dot) => !dot.isLit), ...lit]) {
        Object.assign(context, { fillStyle: colors.get(work.kind), strokeStyle: theme.back,
            lineWidth: 1, globalAlpha: isLit ? 0.9 : 0.15 });
        context.beginPath();
        context.arc(x, y, radius, 0, 2 * Math.PI);
        context.fill();
        context.stroke();
    }
    Object.assign(context, { globalAlpha: 1, fillStyle: theme.text });
    const obstacles = [...taken, ...lit.map(({ x, y }) => ({ left: x, right: x, y }))];
    for (const { x, y, radius, kernel } of lit.slice(0, MOST_CAPTIONS)) {
        const name = shortenKernel(kernel.kernel);
        const text = name.length > MOST_CAPTION_CHARACTERS
            ? `${name.slice(0, MOST_CAPTION_CHARACTERS - 1)}…` : name;
        const { width } = context.measureText(text);
        const places = [[x + radius + 3, y + 3], [x - width / 2, y + CAPTION_HEIGHT + 1],
            [x - radius - 3 - width, y + 3]];
        writeCaption(context, obstacles, text,
            places.filter(([left]) => left >= across.from && left + width <= across.to));
    }
}

/**
 * Draws the chart, and returns its dots. A dot's area grows with its kernel's time.
 * @param {HTMLCanvasElement} canvas @param {Ceiling[]} ceilings @param {Roofline[]} lit
 */
function drawRoofline(canvas, ceilings, lit) {
    const context = freshContext(canvas);
    const { left, top, bottom } = ROOFLINE_MARGIN;
    context.font = `11px ${theme.sans}`;
    const right = canvas.clientWidth - LEADER_WIDTH - 8 -
        Math.max(...ceilings.map(({ kind }) => context.measureText(kind).width));
    const points = rooflines().flatMap(roofPointsOf)
        .filter(({ work }) => !hiddenKinds.has(work.kind));
    const bandwidth = (lit.length ? lit : rooflines())
        .reduce((most, { dram }) => Math.max(most, dram?.peak ?? 0), 0);
    const [highest, lowest] = [ceilings[0].peak, ceilings[ceilings.length - 1].peak];
    const [first, last] = bandwidth ? [lowest / bandwidth, highest / bandwidth] : [1, 1];
    const intensities = points.map(({ intensity }) => intensity).filter(Number.isFinite)
        .map((intensity) => clamp(intensity, first / ROOFLINE_REACH, last * ROOFLINE_REACH));
    const rates = points.map(({ work }) => Math.max(work.per_second, lowest / ROOFLINE_REACH));
    const across = logAxis([first / 10, last * 3, ...intensities], left, right, 56);
    const up = logAxis([highest, lowest / 10, ...rates], canvas.clientHeight - bottom, top, 22);
    drawLogGrid(context, across, up, (tick) => (bandwidth ? formatIntensity(tick) : ""),
        (tick) => withoutZeros(formatOperations(tick, "FLOP")));
    drawFlatRoofs(context, across, up, ceilings, bandwidth);
    const taken = bandwidth ? drawSlopingRoof(context, across, up, highest, bandwidth) : [];
    const [litSet, longest] = [new Set(lit), rooflines()[0].time_ns];
    const dots = points.map((point) => ({ ...point,
        x: clamp(across.place(point.intensity), across.from, across.to),
        y: clamp(up.place(point.work.per_second), up.to, up.from),
        radius: 3 + 3.5 * Math.sqrt(point.kernel.time_ns / longest),
        isLit: litSet.has(point.kernel) }));
    drawRoofDots(context, dots, ceilings, taken, across);
    return dots;
}

/** @param {number} value */
const formatIntensity = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

/** @param {Roof} roof */
const ofPeak = (roof) => `${(100 * roof.per_second / roof.peak).toFixed(1)}% of its peak`;

/** @param {MouseEvent} pointer @param {RoofDot} dot */
function showRoofTip(pointer, { kernel, work, intensity }) {
    const { dram, process, launches, time_ns: time } = kernel;
    showTip(pointer, element("h2", {}, clipped(shortenKernel(kernel.kernel))), factList([
        [work.kind, `${formatOperations(work.per_second, work.unit)}, ${ofPeak(work)}`],
        ["DRAM", dram ? `${formatRate(dram.per_second)}, ${ofPeak(dram)}` : "not measured"],
        ["Intensity", Number.isFinite(intensity) ? `${formatIntensity(intensity)} ${work.unit}/byte`
            : "no DRAM traffic was counted"],
        ["Measured", `${formatDuration(time)} in ${launches} launch${launches === 1 ? "" : "es"}` +
            (trace.processes.length > 1 ? ` of ${process}` : "")],
    ]), element("p", {}, kernel.verdict));
}

/** Finds a kernel's launches, as its row of the table does, or undoes that. @param {RoofDot} dot */
function chooseRoofKernel({ kernel }) {
    const query = `"${kernel.kernel}"`;
    const wasChosen = state.query === query;
    select(NO_EVENT);
    state.focus = wasChosen ? null
        : trace.types.find((type) => type.kind === "kernel" && wholeName(type) === kernel.kernel) ??
            null;
    search(wasChosen ? "" : query);
}

/** @param {Ceiling} ceiling */
function ceilingEntry({ kind, unit, peak, color }) {
    const onclick = () => {
        if (!hiddenKinds.delete(kind)) {
            hiddenKinds.add(kind);
        }
        changed("tables");
    };
    const users = rooflines().filter(({ arithmetic }) =>
        arithmetic.some((work) => work.kind === kind && work.per_second > 0));
    return element("button",
        { className: "plain", ariaPressed: String(!hiddenKinds.has(kind)), onclick },
        swatch(color), kind, element("div", { className: "faint" },
            `${formatOperations(peak, unit)} · ${counted(users.length, "kernel")}`));
}

/** @param {HTMLElement} sheet */
export function showRoofline(sheet) {
    const lit = litKernels();
    const ceilings = ceilingsOf(lit);
    const shown = ceilings.filter(({ kind }) => !hiddenKinds.has(kind));
    const pointless = rooflines().filter((kernel) => !roofPointsOf(kernel).length);
    const canvas = element("canvas", { role: "img", ariaLabel: "Roofline chart" });
    const remark = lit.length === 1 ? lit[0].verdict : pointless.length
        ? `Without a point, for lack of arithmetic: ${counted(pointless.length, "kernel")}.` : "";
    sheet.replaceChildren(element("div", { className: "logchart roofline" },
        titledChart(canvas, "Arithmetic intensity, in FLOP per byte of DRAM traffic (log scale)",
            "Achieved rate (log scale)"),
        element("div", { className: "legend" }, ...ceilings.map(ceilingEntry),
            element("p", { className: "faint" }, remark))));
    watchDots(canvas, drawRoofline(canvas, shown.length ? shown : ceilings, lit), showRoofTip,
        chooseRoofKernel);
}
