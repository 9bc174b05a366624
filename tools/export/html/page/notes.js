// The Notes tab: caveats about the figures, and a description of each traced process.
import { element, factList, refill } from "./dom.js";
import { counted } from "./format.js";
import { trace } from "./trace.js";

const MOST_NAMED_PROCESSES = 4;

/** Returns the notes of all processes. A note that applies to several processes is listed once. */
export function gatherNotes() {
    const labels = /** @type {Map<string, string[]>} */ (new Map());
    for (const { notes, label } of trace.processes) {
        notes.forEach((note) => labels.set(note, [...labels.get(note) ?? [], label]));
    }
    const notes = [...labels].map(([note, all]) => {
        const who = all.length > MOST_NAMED_PROCESSES
            ? `${all[0]} and ${counted(all.length - 1, "other")}` : all.join(", ");
        return trace.processes.length > 1 ? `${who}: ${note}` : note;
    });
    if (trace.job.clocks) {
        notes.push(trace.job.clocks);
    }
    return notes;
}

/** @param {HTMLElement} sheet */
export function showNotes(sheet) {
    const notes = gatherNotes();
    const page = element("div", { className: "notes" });
    refill(page, [
        element("h2", {}, notes.length ? "Notes" : "No notes"),
        element("ul", {}, ...notes.map((note) => element("li", {}, note))),
        ...trace.job.postmortem.length ? [element("h2", {}, "Post-mortem of the collectives"),
            element("pre", {}, trace.job.postmortem.join("\n"))] : [],
        ...trace.processes.flatMap(({ label, command, host, pid, file, postmortem }) => [
            element("h2", {}, label),
            factList([["Command", command], ["Process", `${pid} on ${host}`], ["Trace", file]]),
            element("pre", { hidden: !postmortem.length }, postmortem.join("\n")),
        ]),
    ]);
    sheet.replaceChildren(page);
}
