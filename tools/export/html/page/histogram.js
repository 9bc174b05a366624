// Draws histograms of the durations in one group of a summary.
import { cssColorOf } from "./colors.js";
import { element, factList } from "./dom.js";
import { formatCount, formatDuration } from "./format.js";
import { scopeWords } from "./scope.js";
import { goToEvent } from "./selection.js";
import { hideTip, showTip } from "./tooltip.js";
import { firstAtLeast } from "./trace.js";

/** @typedef {import("./summary.js").Group} Group */

const SVG = "http://www.w3.org/2000/svg";
const MOST_LINEAR_RATIO = 8;

/**
 * Divides durations into bins of whole nanoseconds, each from `least` to `most` inclusive. The bins
 * are logarithmic if a few long values would otherwise crowd the rest into one bin.
 * @param {Float64Array} sorted @param {number} wanted
 */
function binsOf(sorted, wanted) {
    const [min, end] = [sorted[0], sorted[sorted.length - 1] + 1];
    const base = Math.max(1, min);
    const isLogarithmic = end / base > MOST_LINEAR_RATIO;
    const edges = [...new Set(Array.from({ length: wanted + 1 }, (_, at) => (!at ? min : Math.round(
        isLogarithmic ? base * (end / base) ** (at / wanted) : min + (end - min) * at / wanted))))];
    const places = edges.map((edge) => firstAtLeast(sorted, 0, sorted.length, edge));
    const bins = places.slice(1).map((last, at) =>
        ({ least: edges[at], most: edges[at + 1] - 1, count: last - places[at], last }));
    return { bins, isLogarithmic, tallest: Math.max(...bins.map((bin) => bin.count)) };
}

/** Returns a small histogram for a row of the summary table. @param {Group} group */
export function sparkOf({ measured, type }) {
    const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS(SVG, tag));
    if (measured.length > 1) {
        const { bins, tallest } = binsOf(measured, 18);
        path.setAttribute("d", bins.map(({ count }, at) =>
            (count ? `M${4 * at} 15h3v-${Math.max(1, 15 * count / tallest)}h-3z` : "")).join(""));
        path.setAttribute("fill", cssColorOf(type));
    }
    svg.classList.add("spark");
    svg.append(path);
    return svg;
}

/**
 * Returns a chart with the titles of its axes.
 * @param {HTMLElement} chart @param {string} across @param {string} up
 */
export const titledChart = (chart, across, up) => element("figure", { className: "chart" },
    element("span", { className: "up" }, up), chart,
    element("span", { className: "across" }, across));

/**
 * Returns the inspector's histogram. A click on a bar goes to the longest event in that bar.
 * @param {import("./summary.js").Summary} summary @param {Group} group
 * @param {number} marked The duration whose bar stands out, or NaN.
 */
export function histogramOf(summary, group, marked) {
    const { bins, isLogarithmic, tallest } = binsOf(group.measured, 44);
    const bars = bins.map(({ least, most, count, last }) => {
        const span = `${formatDuration(least)} to ${formatDuration(most)}`;
        const bar = element("button", {
            className: marked >= least && marked <= most ? "plain here" : "plain",
            disabled: !count,
            ariaLabel: `${formatCount(count)} from ${span}`,
            onpointermove: (pointer) =>
                showTip(pointer, factList([["Duration", span], ["Count", formatCount(count)]])),
            onpointerleave: hideTip,
            onclick: () => {
                const event = summary.findEvent(group, group.measured[last - 1]);
                hideTip();
                return event === undefined || goToEvent(event);
            },
        });
        bar.style.setProperty("--height", count ? `max(2px, ${100 * count / tallest}%)` : "0");
        return bar;
    });
    const chart = element("div", { className: "histogram" }, ...bars);
    chart.style.setProperty("--bar", cssColorOf(group.type));
    const marks = [bins[0].least, bins[bins.length >> 1].least, bins[bins.length - 1].most];
    const axis = element("div", { className: "axis" },
        ...marks.map((ns) => element("span", {}, formatDuration(ns))));
    return [
        element("h3", {}, `Durations of ${formatCount(group.measured.length)}` +
            `${scopeWords(summary.scope)}`),
        titledChart(element("div", { className: "counted" }, formatCount(tallest), chart, axis),
            isLogarithmic ? "Duration (log scale)" : "Duration", "Count"),
    ];
}
