// The Findings tab, which shows the results of `gtrace analyze`: each finding with a link to an
// example, what limits each measured kernel, and where the time went.
import { element, refill } from "./dom.js";
import { formatDuration } from "./format.js";
import { trace } from "./trace.js";

/** @typedef {import("./trace.js").Finding} Finding */

/** The margin shown on each side of an example, as a multiple of the example's duration. */
const SURROUNDINGS = 2;
const MOST_GPUS = 64;
const MOST_KERNELS = 100;
/** @type {Record<string, string>} */
const IDLE_CAUSES = {
    startup_ns: "start-up",
    host_busy_ns: "host busy",
    host_in_copy_ns: "host in a copy",
    host_in_alloc_ns: "host in an allocation",
    host_in_sync_ns: "host in a wait",
    waiting_ns: "waiting for other ranks",
    queued_ns: "between queued work",
    after_ns: "after the last work",
};

/** @param {Finding["example"]} example */
function addressOf({ trace: process, call, start_ns: start, end_ns: end }) {
    const margin = Math.max(SURROUNDINGS * (end - start), 20000);
    const view = `from=${Math.max(0, start - margin)}&to=${end + margin}`;
    return `#${view}&process=${process}&call=${call}`;
}

/** @param {Finding} finding */
function itemOf({ id, gain_ns: gain, share, site, evidence, remedy, process, processes, example,
    estimated }) {
    const percent = `${Math.round(100 * share)}%${estimated ? ", from estimated times" : ""}`;
    const size = gain ? `: about ${formatDuration(gain)} to gain (${percent})` : "";
    const who = trace.processes.length > 1 ? ` in ${processes} of ${trace.processes.length} ` +
        `processes, most in ${process}` : "";
    return element("li", {},
        element("b", {}, id + size), ` at ${site}${who} `,
        element("a", { href: addressOf(example), hidden: !example.call }, "Show"),
        element("div", {}, evidence), element("div", { className: "faint" }, remedy));
}

/** @param {import("./trace.js").Usage} usage */
function usageOf({ gpu, process, wall_ns: wall, idle, estimated, ...busy }) {
    const sign = estimated ? "~" : "";
    /** @param {[string, number][]} parts */
    const shares = (parts) => parts.filter(([, ns]) => ns >= wall / 2000)
        .map(([words, ns]) => `${words} ${sign}${(100 * ns / wall).toFixed(1)}%`).join(", ");
    const used = shares([["kernels", busy.kernels_ns], ["communication", busy.communication_ns],
        ["copies", busy.copies_ns], ["idle", busy.idle_ns], ["unknown", busy.unknown_ns]]);
    const causes = shares(Object.entries(idle).map(([key, ns]) => [IDLE_CAUSES[key], ns]));
    return element("li", {}, `GPU ${gpu}, in the ${formatDuration(wall)} of ${process}: ${used}`,
        element("div", { className: "faint", hidden: !causes }, `Idle: ${causes}`));
}

/** @param {import("./trace.js").Bound} measured */
function boundOf({ kernel, process, bound, advice, time_ns: time, ...peaks }) {
    const who = trace.processes.length > 1 ? ` in ${process}` : "";
    return element("li", {},
        element("b", {}, `Bound by ${bound === "both" ? "memory and compute" : bound}`),
        `: ${kernel}, ${formatDuration(time)}${who}`,
        element("div", {}, `Memory is at ${Math.round(peaks.memory_percent)}% of its peak, and ` +
            `compute at ${Math.round(peaks.compute_percent)}%.`),
        element("div", { className: "faint" }, advice));
}

/** @param {import("./trace.js").Omission} omission */
function omissionOf({ findings, in_part: inPart, reason, process, processes }) {
    const who = process && trace.processes.length > 1
        ? ` in ${processes} of ${trace.processes.length} processes, such as ${process}` : "";
    return element("li", {}, findings.join(", ") + (inPart ? " (in part)" : "") + who,
        element("div", { className: "faint" }, reason));
}

/** @param {HTMLElement} sheet */
export function showFindings(sheet) {
    const { findings, gpus, kernels, not_judged: omissions } = trace.job.analysis;
    const list = element("ol", { className: "findings" });
    refill(list, findings.map(itemOf));
    sheet.replaceChildren(element("div", { className: "notes" },
        element("h2", { hidden: !findings.length && omissions.length > 0 },
            findings.length ? "What to fix" : "No findings"), list,
        element("h2", { hidden: !omissions.length }, "Not judged"),
        element("ul", { className: "omissions" }, ...omissions.map(omissionOf)),
        element("h2", { hidden: !kernels.length }, "Measured kernels"),
        element("ul", { className: "findings" }, ...kernels.slice(0, MOST_KERNELS).map(boundOf)),
        element("h2", { hidden: !gpus.length }, "Where the time went"),
        element("ul", {}, ...gpus.slice(0, MOST_GPUS).filter((one) => one.wall_ns).map(usageOf))));
}
