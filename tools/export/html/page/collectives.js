// Finds the collectives that a kernel or a copy ran.
import { formatBytes } from "./format.js";
import { trace, trackOf, typeOf } from "./trace.js";

/**
 * ../html.c writes these numbers for each batch: its process, the id of the call that queued it,
 * its end if it is a graph's node or else 0, two names, its sequence and its bytes.
 */
const NUMBERS = 7;

/** @param {number} event @returns {[string, string][]} */
export function collectiveFacts(event) {
    const { kind } = typeOf(event);
    if (kind !== "kernel" && kind !== "copy") {
        return [];
    }
    const [process, call] = [trace.processes.indexOf(trackOf(event).process), trace.value[event]];
    for (const numbers of trace.collectives) {
        for (let at = 0; at < numbers.length; at += NUMBERS) {
            if (numbers[at + 1] === call && numbers[at] === process &&
                [0, trace.end[event]].includes(numbers[at + 2])) {
                const [what, communicator, sequence, bytes] = numbers.slice(at + 3, at + NUMBERS);
                return [["Collective", `${trace.names[what]}, ${formatBytes(bytes)}`],
                    ["Communicator", trace.names[communicator]], ["Sequence", String(sequence)]];
            }
        }
    }
    return [];
}
