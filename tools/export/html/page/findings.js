// The Findings tab, which shows the results of `gtrace analyze`: each finding with a link to an
// example, what could not be judged, what limits each measured kernel, and where the time went.
import { clamp, element, linkButton, refill } from "./dom.js";
import { formatCount, formatDuration, withPageDurations } from "./format.js";
import { siteQuery } from "./query.js";
import { search, stepToMatch } from "./search.js";
import { trace } from "./trace.js";
import { timeUses } from "./usage.js";

/**
 * These are the objects in the output of `gtrace analyze -f json`.
 * @typedef {{gain_ns: number | null, step_gain_ns: number | null}} Gain
 * @typedef {Gain & {id: string, share: number, estimated: boolean, where: string,
 *     library_call: string | null, operator: string | null,
 *     site_count: number, main_sites: (Gain & {site: string})[],
 *     evidence: string, remedy: string, process: string, processes: number,
 *     example: {trace: number, call: number, start_ns: number, end_ns: number}}} Finding
 * @typedef {{cause: string, findings: string[], in_part: boolean, reason: string,
 *     process: string | null, processes: number | null}} Omission
 * @typedef {{kernel: string, process: string, bound: string, advice: string, time_ns: number,
 *     memory_percent: number, compute_percent: number}} Bound
 * @typedef {{findings: Finding[], not_judged: Omission[], kernels: Bound[],
 *     period?: {when: string, start_ns: number, end_ns: number},
 *     rooflines?: import("./roofline.js").Roofline[],
 *     processes: import("./usage.js").Overview[], gpus: import("./usage.js").Usage[]}} Analysis
 */

/** The margin shown on each side of an example, as a multiple of the example's duration. */
const SURROUNDINGS = 2;
const LEAST_MARGIN_NS = 20000;
const MOST_KERNELS = 100;
const TIMELESS_CAUSES = ["timing-off", "untimed", "replayed"];

/** @param {Finding["example"]} example */
function addressOf({ trace: process, call, start_ns: start, end_ns: end }) {
    const margin = Math.max(SURROUNDINGS * (end - start), LEAST_MARGIN_NS);
    const [from, to] = [start, end].map((ns) => clamp(ns, trace.from, trace.to));
    return `#from=${Math.max(0, from - margin)}&to=${to + margin}` +
        (call ? `&process=${process}&call=${call}` : "");
}

/** @param {string | null} process @param {number | null} count @param {string} verb */
function whoOf(process, count, verb) {
    const all = trace.processes.length;
    return !process || all === 1 ? "" : count === 1 ? `in ${process}`
        : `in ${formatCount(count ?? 0)} of ${formatCount(all)} processes; ${verb} ${process}`;
}

/** @param {Finding} finding */
function gainOf({ gain_ns: whole, step_gain_ns: each, share, estimated }) {
    const percent = `${Math.round(100 * share)}%`;
    return !whole ? "" : (each
        ? `about ${formatDuration(each)} a step to gain, ${percent} of the mean step`
        : `about ${formatDuration(whole)} to gain, ${percent} of the working time`) +
        (estimated ? " (from estimated times)" : "");
}

/** Lists the lines that share a finding. Each leads to its events. @param {Finding} finding */
function sitesOf({ main_sites: sites, site_count: count }) {
    const rows = sites.flatMap(({ site, gain_ns: whole, step_gain_ns: each }) => [
        element("span", {}, formatDuration(each ?? whole ?? 0)),
        linkButton(site, () => {
            search(siteQuery(site));
            stepToMatch(1);
        })]);
    const others = count > sites.length ? `and ${formatCount(count - sites.length)} more` : "";
    return count < 2 ? "" : element("div", { className: "sites" }, ...rows,
        ...(others ? [element("span"), element("div", { className: "faint" }, others)] : []));
}

/** @param {Finding} finding */
function findingItem(finding) {
    const { id, where, operator, evidence, remedy, process, processes, example } = finding;
    const place = [where, finding.library_call, operator,
        whoOf(process, processes, "these figures are of")];
    const link = element("a", { href: addressOf(example), title: "Go to an example" }, "Show");
    return element("li", {},
        element("div", { className: "top" }, element("b", {}, id), " ",
            element("span", {}, gainOf(finding)), " ", example.call || example.end_ns ? link : ""),
        element("div", { className: "where" }, place.filter(Boolean).join(" · ")),
        element("div", {}, withPageDurations(evidence)), sitesOf(finding),
        element("div", { className: "fix" }, element("b", {}, "Fix: "), remedy));
}

/** @param {Omission} omission */
function omissionItem({ findings, in_part: isPartial, reason, process, processes }) {
    const what = [findings.join(", ") + (isPartial ? " (in part)" : ""),
        whoOf(process, processes, "the reason is that of")];
    return element("li", {},
        element("div", { className: "faint" }, what.filter(Boolean).join(" · ")),
        element("div", {}, reason));
}

/** @param {Bound} measured */
function boundItem({ kernel, process, bound, advice, time_ns: time, ...peaks }) {
    const who = trace.processes.length > 1 ? ` in ${process}` : "";
    return element("li", {},
        element("b", {}, `Bound by ${bound === "both" ? "memory and compute" : bound}`),
        `: ${kernel}, ${formatDuration(time)}${who}`,
        element("div", {}, `Memory is at ${Math.round(peaks.memory_percent)}% of its peak, and ` +
            `compute at ${Math.round(peaks.compute_percent)}%.`),
        element("div", { className: "faint" }, advice));
}

/** @param {string} title @param {string} className @param {HTMLElement[]} items */
function titledList(title, className, items) {
    const list = element("ul", { className: `cards ${className}` });
    refill(list, items);
    return items.length ? [element("h2", {}, title), list] : [];
}

/** Whether a process lacks the times from which most findings come. */
export const isTimeUnjudged = () => trace.job.analysis.not_judged.some(
    ({ cause, in_part: isPartial }) => !isPartial && TIMELESS_CAUSES.includes(cause));

/** @param {HTMLElement} sheet */
export function showFindings(sheet) {
    const { findings, not_judged: omissions, kernels } = trace.job.analysis;
    const verdict = omissions.length ? "No findings in what could be judged" : "No findings";
    const advice = element("section", {},
        findings.length || isTimeUnjudged() ? "" : element("h2", {}, verdict),
        ...titledList("What to fix", "findings", findings.map(findingItem)),
        ...titledList("Not judged", "omissions", omissions.map(omissionItem)),
        ...titledList("Measured kernels", "bounds", kernels.slice(0, MOST_KERNELS).map(boundItem)));
    const uses = titledList("Where the time went", "uses", timeUses());
    sheet.replaceChildren(element("div", { className: "notes analysis" }, advice,
        uses.length ? element("section", {}, ...uses) : ""));
}
