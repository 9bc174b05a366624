// Says where each process's time went, for the Findings tab. It divides the mean step, or else the
// working time. Both are on the timeline, unlike the part of start-up before the first call.
import { element, swatch } from "./dom.js";
import { counted, formatCount, formatDuration, withPageDurations } from "./format.js";
import { durationOf, trace, typeOf } from "./trace.js";

/**
 * These are objects in the output of `gtrace analyze -f json`.
 * @typedef {{idle_ns: number, kernels_ns: number, communication_ns: number, copies_ns: number,
 *     unknown_ns: number, idle: Record<string, number>, estimated: boolean}} Division
 * @typedef {Division & {gpu: number, wall_ns: number}} Usage
 * @typedef {Division & {steady: number, median_ns: number, mean_ns: number, p10_ns: number,
 *     p90_ns: number, min_ns: number, max_ns: number,
 *     slowest: {step: number, time_ns: number, difference: string | null}[]}} Steps
 * @typedef {{process: string, trace: number, base: string, working_time: Usage[],
 *     no_steps: string | null, steps: Steps | null}} Overview
 */

const MOST_PROCESSES = 64;
const MOST_SLOW_STEPS = 3;
const LEAST_STEPS_FOR_PERCENTILES = 10;
const LEAST_SHOWN_SHARE = 0.0005;
/** @type {Record<string, string>} */
const IDLE_CAUSES = {
    startup_ns: "loading kernels",
    host_busy_ns: "host busy",
    host_in_copy_ns: "host in a copy",
    host_in_alloc_ns: "host in an allocation",
    host_in_sync_ns: "host in a wait",
    waiting_ns: "waiting for other ranks",
    queued_ns: "between queued work",
    after_ns: "before its first work or after its last",
};

/** @param {Record<string, number>} times */
const totalOf = (times) => Object.values(times).reduce((sum, ns) => sum + ns, 0);

/** Returns a bar that shows how a time divides, and its legend. @param {Division} division */
function divisionOf({ idle, estimated, ...times }) {
    const uses = { kernels: times.kernels_ns, communication: times.communication_ns,
        copies: times.copies_ns, unknown: times.unknown_ns, idle: totalOf(idle) };
    const whole = totalOf(uses);
    /** @param {Record<string, number>} parts */
    const notable = (parts) =>
        Object.entries(parts).filter(([, ns]) => ns && ns >= LEAST_SHOWN_SHARE * whole);
    /** @param {number} ns */
    const percent = (ns) => `${estimated ? "~" : ""}${(100 * ns / whole).toFixed(1)}%`;
    const pieces = notable(uses).map(([use, ns]) => {
        const piece = element("span", { title: `${use}: ${formatDuration(ns)}` });
        Object.assign(piece.style, { flexGrow: ns / whole, background: `var(--${use})` });
        return piece;
    });
    const causes = notable(idle).map(([key, ns]) => `${IDLE_CAUSES[key]} ${percent(ns)}`);
    return [
        element("div", { className: "division" }, ...pieces),
        element("div", { className: "key" }, ...notable(uses).map(([use, ns]) =>
            element("span", {}, swatch(`var(--${use})`), `${use} ${percent(ns)}`))),
        element("div", { className: "faint" }, causes.length ? `Idle: ${causes.join(", ")}` : ""),
    ];
}

/**
 * Returns the number of a steady step that took `ns`, or 0.
 * @param {number} process @param {number} ns
 */
function stepLasting(process, ns) {
    const { first = 0, last = 0 } =
        trace.processes[process].tracks.find(({ role }) => role === "steps") ?? {};
    for (let event = first; event < last; event++) {
        if (durationOf(event) === ns && typeOf(event).phase === "steady") {
            return trace.value[event];
        }
    }
    return 0;
}

/** @param {Overview} overview @param {Steps} steps @param {string} who */
function stepsItem({ trace: process }, steps, who) {
    /** @param {number} ns */
    const time = (ns) => (steps.estimated ? "~" : "") + formatDuration(ns);
    /** @param {number} step @param {string} text */
    const link = (step, text) =>
        (step ? element("a", { href: `#process=${process}&step=${step}` }, text) : text);
    const slowest = steps.slowest.filter(({ difference }) => difference)
        .slice(0, who ? 1 : MOST_SLOW_STEPS).map(({ step, time_ns: ns, difference }) =>
            element("div", {}, link(step, `Step ${step}`),
                ` takes ${time(ns)}: ${withPageDurations(difference ?? "")}`));
    const count = counted(steps.steady, "steady step");
    const spread = steps.steady < LEAST_STEPS_FOR_PERCENTILES
        ? `${count}, from ${time(steps.min_ns)} to ${time(steps.max_ns)}`
        : `Of ${count}, 80% take ${time(steps.p10_ns)} to ${time(steps.p90_ns)}`;
    return element("li", {},
        element("div", {}, element("b", {}, who ? `${who}the ` : "The ",
            link(stepLasting(process, steps.median_ns), "typical step"),
            ` takes ${time(steps.median_ns)}`)),
        element("div", { className: "faint" }, `${spread}. The mean, ${time(steps.mean_ns)}:`),
        ...divisionOf(steps),
        ...(slowest.length ? [element("h3", {}, "Slowest, beside the typical step")] : []),
        ...slowest);
}

/** @param {Overview} overview @param {Usage} usage @param {string} who */
function workingTimeItem({ no_steps: why }, usage, who) {
    return element("li", {},
        element("div", {}, element("b", {},
            `${who}GPU ${usage.gpu}, in ${formatDuration(usage.wall_ns)} of working time`)),
        element("div", { className: "faint" }, "Start-up and exit are left out. " + (why
            ? `There are no steps: ${why}.` : "The steps are too little of the work to judge by.")),
        ...divisionOf(usage));
}

/** Returns an item for each process that is judged by its steps, and each GPU of the others. */
export function timeUses() {
    const { processes } = trace.job.analysis;
    const items = processes.slice(0, MOST_PROCESSES).flatMap((overview) => {
        const who = trace.processes.length > 1 ? `${overview.process}: ` : "";
        return overview.base === "steps" && overview.steps
            ? [stepsItem(overview, overview.steps, who)]
            : overview.working_time.map((usage) => workingTimeItem(overview, usage, who));
    });
    const others = processes.length - MOST_PROCESSES;
    return others <= 0 ? items : [...items, element("li", { className: "faint" },
        `gtrace analyze also lists the other ${formatCount(others)}.`)];
}
