// The bar under the header that tells the user why a link did not lead where it should.
import { byId } from "./dom.js";
import { formatTime } from "./format.js";
import { trace } from "./trace.js";

const MOST_QUOTED_CHARACTERS = 40;
/** What each of the address's parameters names. @type {Record<string, string>} */
const LINKED_THINGS = {
    call: "call with CorrId", op: "GPU operation with CorrId", range: "range with RangeId",
    projection: "GPU work in a range with RangeId", step: "step with the number",
};

/** @param {string} text If it is empty, the bar is hidden. */
export function showNotice(text) {
    byId("notice").hidden = !text;
    byId("notice-text").textContent = text;
    byId("notice-close").onclick = () => showNotice("");
}

/**
 * Says what an address names that the trace does not have, or else hides the bar.
 * @param {URLSearchParams} words @param {boolean} hasEvent The event that it names was found.
 */
export function checkLink(words, hasEvent) {
    /** @param {string} word */
    const quoted = (word) => (words.get(word) ?? "").slice(0, MOST_QUOTED_CHARACTERS) || '""';
    /** @param {string} word */
    const time = (word) => Number(words.get(word) ?? words.get("at") ?? NaN);
    const kind = Object.keys(LINKED_THINGS).find((word) => words.has(word));
    const process = trace.processes[Number(words.get("process"))];
    let problem = "";
    if (kind && !hasEvent && !process) {
        problem = `process ${quoted("process")}, but the last process here is ` +
            `number ${trace.processes.length - 1}`;
    } else if (kind && !hasEvent) {
        problem = `a ${LINKED_THINGS[kind]} ${quoted(kind)}` +
            `${words.has("nth") ? ` and nth=${quoted("nth")}` : ""}, but ` +
            `${trace.processes.length > 1 ? process.label : "this trace"} has none`;
    } else if (!hasEvent && (time("to") < trace.from || time("from") > trace.to)) {
        problem = "a time outside the timeline, which runs from " +
            `${formatTime(trace.from, 1e6)} to ${formatTime(trace.to, 1e6)}`;
    }
    showNotice(problem && `The link leads to ${problem}. It may be from another trace.`);
}
