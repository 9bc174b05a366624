// Describes the steps that gtrace found, which `gtrace stats -r steps` lists too.
import { formatDuration } from "./format.js";
import { durationOf, trace, trackOf, typeOf } from "./trace.js";

const LEAST_TITLED_PIXELS = 70;
const LEAST_TIMED_PIXELS = 130;

/** @param {number} event */
export const stepTitle = (event) => `Step ${trace.value[event]}`;

/** Returns as much of a step's label as fits. @param {number} event @param {number} pixels */
export function stepLabel(event, pixels) {
    const { phase } = typeOf(event);
    return pixels < LEAST_TITLED_PIXELS ? String(trace.value[event])
        : pixels < LEAST_TIMED_PIXELS ? stepTitle(event)
        : [stepTitle(event), formatDuration(durationOf(event)),
            ...(phase === "steady" ? [] : [phase])].join(" · ");
}

/** @param {number} event @returns {[string, string][]} */
export function stepFacts(event) {
    const { kind, phase, percents = {}, lacksSpans } = typeOf(event);
    const shares = Object.entries(percents)
        .map(([share, percent]) => `${lacksSpans ? "~" : ""}${percent}% ${share}`);
    return kind !== "step" ? [] : [
        ["Number", `${trace.value[event]} of ${trackOf(event).count}, ${phase}`],
        ["Shares", shares.join(", ")]];
}

/**
 * Returns the fastest, the median and the slowest of the steady steps beside one, with those names.
 * @param {number} event @returns {[string, number][]}
 */
export function notableSteps(event) {
    const { first, count } = trackOf(event);
    const steady = Array.from({ length: count }, (_, at) => first + at)
        .filter((step) => typeOf(step).phase === "steady")
        .sort((a, b) => durationOf(a) - durationOf(b));
    return steady.length < 2 ? [] : [["Fastest", steady[0]],
        ["Median", steady[(steady.length - 1) >> 1]], ["Slowest", steady[steady.length - 1]]];
}
