// Builds the long and short names of events, and the names of threads and streams.
import { state } from "./state.js";
import { trace } from "./trace.js";

/** @typedef {import("./trace.js").Type} Type */

const shortNames = /** @type {Map<number, string>} */ (new Map());

/** @param {string} text */
function withoutBrackets(text) {
    let [depth, kept] = [0, ""];
    for (const part of text.split(/([(){}])/)) {
        if (part === "(" || part === "{") {
            depth++;
        } else if (part === ")" || part === "}") {
            depth = Math.max(0, depth - 1);
        } else if (!depth) {
            kept += part;
        }
    }
    return kept;
}

/**
 * Shortens a kernel's name by leaving out its return type, scopes and parameters. Template
 * arguments stay, since they often say what a generic kernel does. A lambda takes the name of the
 * function that contains it.
 * @param {string} name
 */
export function shortenKernel(name) {
    const short = withoutBrackets(name.replaceAll("(anonymous namespace)::", ""))
        .replace(/::(operator( const)?)?(?![\w~])/g, "")
        .replace(/^(void|std::enable_if<.*?>::type) /, "")
        .replace(/\b\w+::(?!kernel\b)/g, "")
        .replace(/ +(?=>)/g, "")
        .trim();
    return short || name;
}

/** @param {Type} type */
export function wholeName(type) {
    return (type.domain ? `${type.domain}:` : "") + trace.names[type.name];
}

/** @param {Type} type */
export function shortName(type) {
    if (type.kind !== "kernel") {
        return wholeName(type);
    }
    const short = shortNames.get(type.name) ?? shortenKernel(trace.names[type.name]);
    shortNames.set(type.name, short);
    return short;
}

/**
 * Returns the name for a box on the timeline. It omits what the box's row and colour already show.
 * @param {Type} type
 */
export function boxName(type) {
    if (type.kind === "range") {
        // Drop the numbers and sizes that PyTorch's emit_nvtx appends to an operator's name.
        return wholeName(type).replace(/(?<=.)(, seq = \d+)?, op_id = \d.*/s, "");
    }
    return type.kind === "kernel" ? shortName(type)
        : wholeName(type).replace(/^\[(?:CUDA|HIP) (?:memcpy )?(.*)\]$/, "$1");
}

/**
 * Returns the name for a row of a summary. A copy's name has its kind of memory, since that decides
 * its speed.
 * @param {Type} type
 */
export function rowName(type, isWhole = false) {
    const name = isWhole ? wholeName(type) : boxName(type);
    return type.kind !== "copy" ? name : [name, ...new Set([type.from, type.to])]
        .filter((part) => part && part !== "device" && part !== "array").join(", ");
}

/**
 * Returns the name that the events of a summary's row share. PyTorch's ranges are summed by
 * operator, unless whole names are shown.
 * @param {Type} type
 */
export const sharedName = (type) => rowName(type, type.kind !== "range" || state.wholeNames);

/** @param {import("./trace.js").Track} track */
export function ownerName({ thread, stream }) {
    if (stream) {
        return `Stream ${stream.number}${stream.name && `: ${stream.name}`}`;
    }
    return thread ? `${thread.name || "Thread"} ${thread.number}` : "";
}
