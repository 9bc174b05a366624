// What the charts with two log scales share: the axes, the grid, and finding the dot under the
// pointer.
import { placeIn } from "./dom.js";
import { theme } from "./theme.js";
import { hideTip } from "./tooltip.js";

/** @typedef {ReturnType<typeof logAxis>} LogAxis */

export const SERIES_COLORS = ["#e8609a", "#3f86f5", "#e3a00f", "#22b183", "#9670ee", "#f0703f",
    "#1fb0c9", "#8792a3"];
const POINTER_REACH = 10.5;

/**
 * Returns a log axis that runs from one power of ten to another, and covers all the values.
 * @param {number[]} values
 * @param {number} from @param {number} to The axis's ends, in pixels.
 * @param {number} room The pixels that one label needs.
 */
export function logAxis(values, from, to, room) {
    const first = Math.floor(Math.log10(values.reduce((a, b) => Math.min(a, b))));
    const powers = Math.floor(Math.log10(values.reduce((a, b) => Math.max(a, b)))) + 1 - first;
    const stride = Math.ceil(powers * room / Math.max(room, Math.abs(to - from)));
    return {
        from,
        to,
        least: 10 ** first,
        /** @param {number} value */
        place: (value) => from + (Math.log10(value) - first) / powers * (to - from),
        ticks: Array.from({ length: powers / stride + 1 }, (_, at) => 10 ** (first + at * stride)),
    };
}

/**
 * @param {CanvasRenderingContext2D} context @param {LogAxis} across @param {LogAxis} up
 * @param {(value: number) => string} labelAcross @param {(value: number) => string} labelUp
 */
export function drawLogGrid(context, across, up, labelAcross, labelUp) {
    const [{ from: left, to: right }, { from: bottom, to: top }] = [across, up];
    context.fillStyle = theme.line;
    across.ticks.forEach((tick) => context.fillRect(across.place(tick) | 0, top, 1, bottom - top));
    up.ticks.forEach((tick) => context.fillRect(left, up.place(tick) | 0, right - left, 1));
    Object.assign(context, { fillStyle: theme.faint, font: `11px ${theme.sans}` });
    context.textAlign = "center";
    across.ticks.forEach((tick) =>
        context.fillText(labelAcross(tick), across.place(tick), bottom + 14));
    context.textAlign = "right";
    up.ticks.forEach((tick) => context.fillText(labelUp(tick), left - 8, up.place(tick)));
}

/**
 * @template {{x: number, y: number}} Spot
 * @param {HTMLCanvasElement} canvas @param {Spot[]} dots
 * @param {(pointer: MouseEvent, dot: Spot) => void} hover @param {(dot: Spot) => void} click
 */
export function watchDots(canvas, dots, hover, click) {
    /** @param {MouseEvent} pointer */
    const dotUnder = (pointer) => {
        const { x, y } = placeIn(canvas, pointer);
        /** @param {Spot} dot */
        const distance = (dot) => Math.hypot(dot.x - x, dot.y - y);
        return dots.filter((dot) => distance(dot) < POINTER_REACH)
            .sort((a, b) => distance(a) - distance(b)).at(0);
    };
    canvas.onpointermove = (pointer) => {
        const dot = dotUnder(pointer);
        canvas.style.cursor = dot ? "pointer" : "";
        return dot ? hover(pointer, dot) : hideTip();
    };
    canvas.onpointerleave = hideTip;
    canvas.onclick = (pointer) => {
        const dot = dotUnder(pointer);
        return !dot || click(dot);
    };
}
