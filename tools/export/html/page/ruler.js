// Draws the time axis.
import { byId, canvasById, freshContext } from "./dom.js";
import { formatDuration, formatTime, roundStep } from "./format.js";
import { onChange, state } from "./state.js";
import { theme } from "./theme.js";
import { plotWidth } from "./view.js";

export function rulerTicks() {
    const perPixel = state.span / plotWidth();
    const longest = formatTime(state.from + state.span, roundStep(60 * perPixel));
    const step = roundStep((36 + 7 * longest.length) * perPixel);
    const ticks = [];
    const first = Math.max(0, Math.floor(state.from / step));
    for (let ns = first * step; ns < state.from + state.span; ns += step) {
        ticks.push({ x: (ns - state.from) / perPixel, text: formatTime(ns, step) });
    }
    return ticks;
}

function drawRuler() {
    const canvas = canvasById("ruler");
    const context = freshContext(canvas);
    context.font = `11px ${theme.sans}`;
    // Skip labels that would be cut off at an edge, because they would read as a different time.
    for (const { x, text } of rulerTicks().filter((tick) => tick.x > -5)) {
        context.fillStyle = theme.line;
        context.fillRect(Math.round(x), 4, 1, canvas.clientHeight);
        context.fillStyle = theme.faint;
        if (x + 5 + context.measureText(text).width <= canvas.clientWidth) {
            context.fillText(text, Math.round(x) + 5, canvas.clientHeight / 2 + 1);
        }
    }
    byId("span").textContent = `${formatDuration(Math.round(state.span))} in view`;
}

export const startRuler = () => onChange(["view", "size", "theme"], drawRuler);
