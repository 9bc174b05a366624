// Describes one event, for the tooltip and the inspector.
import { collectiveFacts } from "./collectives.js";
import { cssColorOf } from "./colors.js";
import { element, swatch } from "./dom.js";
import { exactBytes, exactDuration, formatBytes, formatDuration, formatRate, formatTime }
    from "./format.js";
import { ownerName, shortName } from "./names.js";
import { stepFacts } from "./steps.js";
import { durationOf, trace, trackOf, typeOf, withStaging } from "./trace.js";

/** @typedef {import("./trace.js").Type} Type */

const CAVEATS = {
    grouped: "This is its share of one span that covers several operations.",
    estimated: "Its time is an estimate.",
    untimed: "It was not timed, and is drawn where its call returned.",
    unfinished: "It was never seen to finish, and is drawn where its call returned.",
    inferred: "Its time is inferred from timed ones like it. It is drawn where its call returned.",
    "in graph": "It ran inside a graph launch that is one span.",
};

/** @param {Type} type */
export const headingOf = (type, name = shortName(type)) =>
    element("h2", {}, swatch(cssColorOf(type)), name);

/**
 * Returns an array with one paragraph that explains why the event's time is not exactly as drawn.
 * The array is empty if the time is exact.
 * @param {Type} type
 */
export function caveatsOf({ kind, open, quality, itemized, atFloor }) {
    const text = quality ? CAVEATS[quality]
        : atFloor ? "It was too short to measure, and is given the least time that work takes."
        : itemized ? "The work in a graph is drawn only for the launches that were sampled."
        : open && `It had not ${kind === "call" ? "returned" : "ended"} when the trace did.`;
    return text ? [element("p", { className: "caveat" }, text)] : [];
}

/** @param {number} event */
function placeOf(event) {
    const track = trackOf(event);
    return [trace.processes.length > 1 && track.process.label,
        track.gpu && `GPU ${track.gpu.number}`, ownerName(track)].filter(Boolean).join(" · ");
}

/** @param {number} event */
function categoryOf(event) {
    const { category, domain = "" } = typeOf(event);
    return category && (trackOf(event).process.categories.find(
        (named) => named.number === category && named.domain === domain)?.name ?? String(category));
}

/** @param {number} event @param {number[]} linked @returns {[string, string][]} */
export function factsOf(event, linked) {
    const [type, { role }, duration] = [typeOf(event), trackOf(event), durationOf(event)];
    const { bytes, grid, block, inferred, registers, shared } = type;
    const hasSpan = role !== "untimed" && role !== "marks";
    const wait = role === "ops" && linked.length ? trace.start[event] - trace.end[linked[0]] : 0;
    /** @type {[string, string | false | 0 | undefined][]} */
    const facts = [
        ...stepFacts(event),
        ["Duration", hasSpan && (duration < 1000 ? exactDuration(duration)
            : `${formatDuration(duration)} (${exactDuration(duration)})`)],
        ["Duration", inferred !== undefined && `~${formatDuration(inferred)}`],
        [hasSpan ? "Start" : "At", formatTime(trace.start[event]) +
            (wait > 0 ? `, ${formatDuration(wait)} after its call` : "")],
        ["Where", placeOf(event)],
        ...collectiveFacts(event),
        ["Shape", grid && block && `grid ${grid.join("×")}, block ${block.join("×")}`],
        ["Uses", [registers && `${registers} registers`, shared && `${formatBytes(shared)} shared`]
            .filter(Boolean).join(", ")],
        ["Size", bytes !== undefined &&
            (bytes < 1000 ? exactBytes(bytes) : `${formatBytes(bytes)} (${exactBytes(bytes)})`)],
        ["Memory", type.kind === "copy" ? `${type.from ?? "unknown"} to ${type.to ?? "unknown"}`
            : type.to],
        ["Staging", type.staging && `~${formatDuration(type.staging)} more, on the host`],
        ["Bandwidth", bytes && duration && formatRate(bytes / withStaging(event) * 1e9)],
        ["Result", type.result],
        ["Category", categoryOf(event)],
        ["Payload", type.payload],
    ];
    return facts.flatMap(([term, value]) => (value ? [[term, value]] : []));
}

/** Returns the label for an event's linked events, such as "Queued by". @param {number} event */
export function linkTerm(event) {
    const [{ stream }, { kind }] = [trackOf(event), typeOf(event)];
    if (kind === "range") {
        return stream ? "On the CPU" : "On the GPU";
    }
    return stream ? "Queued by" : "Queued";
}

/** @param {number} other One of the events that linkedTo returns. */
export function linkText(other) {
    return typeOf(other).kind === "range"
        ? `${formatDuration(durationOf(other))}, ${ownerName(trackOf(other))}`
        : shortName(typeOf(other));
}
