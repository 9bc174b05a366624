// Fills `trace` from the data blocks that follow the page. ../blocks.h documents their layout.
import { makeLanes } from "./lanes.js";
import { trace } from "./trace.js";

/** @typedef {import("./trace.js").Process} Process */

const MS_BETWEEN_PAUSES = 250;

/** @param {number} folded */
const unzigzag = (folded) => (folded & 1 ? -(folded + 1) / 2 : folded / 2);

/**
 * @param {string} base64
 * @param {{next: number, start: number, value: number}[]} cursors One for each track.
 */
function decodeEvents(base64, cursors) {
    const bytes = atob(base64);
    const { start, end, value, type } = trace;
    let at = 0;
    // Multiply rather than shift, because JavaScript's shifts work on only 32 bits.
    const varint = () => {
        let byte = bytes.charCodeAt(at++);
        let number = byte & 127;
        for (let scale = 128; byte > 127; scale *= 128) {
            byte = bytes.charCodeAt(at++);
            number += (byte & 127) * scale;
        }
        return number;
    };
    while (at < bytes.length) {
        const cursor = cursors[varint()];
        const event = cursor.next++;
        type[event] = varint();
        start[event] = cursor.start += unzigzag(varint());
        end[event] = cursor.start + varint();
        value[event] = cursor.value += unzigzag(varint());
    }
}

/**
 * Reserves a range of indexes in the trace's columns for each track, and returns a cursor for each.
 * @param {Process} process
 */
function addProcess(process) {
    trace.processes.push(process);
    return process.tracks.map((track) => {
        const first = trace.tracks.at(-1)?.last ?? 0;
        trace.tracks.push(Object.assign(track, { process, first, last: first + track.count }));
        return { next: first, start: 0, value: 0 };
    });
}

/** @param {Element | undefined} block */
function readJob(block) {
    try {
        return JSON.parse(block?.textContent ?? "").job;
    } catch {
        return undefined;
    }
}

function findExtent() {
    const lanes = trace.tracks.filter(({ role }) => role !== "inGraph")
        .flatMap((track) => track.lanes);
    if (lanes.length) {
        trace.from = lanes.reduce((ns, lane) => Math.min(ns, trace.start[lane.first]), Infinity);
        trace.to = lanes.reduce((ns, lane) => Math.max(ns, trace.end[lane.last - 1]),
            trace.from + 1000);
    }
}

/** @param {(share: number) => void} report Called with a long read's progress. */
export async function readTrace(report) {
    const blocks = [...document.querySelectorAll('script[type="application/json"]')];
    trace.job = readJob(blocks.at(-1));
    if (!trace.job) {
        throw new Error("its end is missing. Copy or export it again");
    }
    const count = trace.job.events;
    [trace.start, trace.end, trace.value, trace.before] =
        Array.from({ length: 4 }, () => new Float64Array(count));
    trace.type = new Uint32Array(count);

    let [decoded, pausedAt] = [0, performance.now()];
    const waiting = [];
    for (const script of blocks) {
        const block = JSON.parse(script.textContent ?? "");
        script.remove();
        for (const name of block.names) {
            trace.names.push(name);
        }
        for (const type of block.types) {
            trace.types.push(typeof type === "number" ? { kind: "range", name: type } : type);
        }
        waiting.push(block.events);
        if (!block.process) {
            continue;
        }
        const cursors = addProcess(block.process);
        while (waiting.length) {
            decodeEvents(waiting.shift(), cursors);
            decoded++;
            if (performance.now() - pausedAt > MS_BETWEEN_PAUSES) {
                report(decoded / blocks.length);
                await new Promise((resume) => setTimeout(resume));
                pausedAt = performance.now();
            }
        }
        block.process.tracks.forEach(makeLanes);
    }
    findExtent();
}
