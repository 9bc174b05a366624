// Fills `trace` from the data blocks that follow the page. ../blocks.h documents their layout.
import { makeLanes } from "./lanes.js";
import { trace, UNDRAWN_ROLES } from "./trace.js";

/** @typedef {import("./trace.js").Process} Process @typedef {import("./trace.js").Part} Part */

const MS_BETWEEN_PAUSES = 250;
const TRACK_STRIDE = 4099;

/** The place that last followed each place on a track, by a hash of the two. */
const followers = new Uint32Array(1 << 16);

/** @param {number} folded */
const unzigzag = (folded) => (folded & 1 ? -(folded + 1) / 2 : folded / 2);

/**
 * @param {string} base64
 * @param {{next: number, start: number, value: number, place: number}[]} cursors By track.
 */
function decodeEvents(base64, cursors) {
    const bytes = atob(base64);
    const { start, end, value, type, place } = trace;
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
        const head = varint();
        const cursor = cursors[head >> 1];
        const event = cursor.next++;
        type[event] = varint();
        start[event] = cursor.start += unzigzag(varint());
        end[event] = cursor.start + varint();
        value[event] = cursor.value += unzigzag(varint());
        const slot = ((head >> 1) * TRACK_STRIDE + cursor.place) & (followers.length - 1);
        if (head & 1) {
            followers[slot] = varint();
        }
        place[event] = cursor.place = followers[slot];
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
        return { next: first, start: 0, value: 0, place: 0 };
    });
}

/** A step's value is written as its start on the host, and becomes its number. */
function numberSteps() {
    for (const track of trace.tracks.filter(({ role }) => role === "steps")) {
        const values = trace.value.subarray(track.first, track.last);
        track.hostStarts = values.slice();
        values.forEach((_, at) => (values[at] = at + 1));
    }
}

/** @param {Element | undefined} block */
function readJob(block) {
    try {
        return JSON.parse(block?.textContent ?? "").job;
    } catch {
        return undefined;
    }
}

/** @param {number[]} loans */
function makeParts(loans) {
    let codes = 2 * trace.places.length + 1;
    for (let at = 0; at < loans.length; at += 4) {
        codes = Math.max(codes, 2 * loans[at] + 1);
    }
    const parts = trace.parts = Array.from({ length: codes }, () => /** @type {Part[]} */ ([]));
    trace.places.forEach(
        (place) => parts[place.code].push({ place, ofOps: 1, ofNs: 1, isBorrowed: false }));
    for (let at = 0; at < loans.length; at += 4) {
        const [loan, place] = [parts[2 * loans[at]], trace.places[loans[at + 1]]];
        const [ofOps, ofNs] = [loans[at + 2], loans[at + 3]];
        if (loan[0]?.place === place) {
            Object.assign(loan[0], { ofOps: 1, ofNs: 1 });
        } else {
            loan.push({ place, ofOps, ofNs, isBorrowed: !place.lacksStack });
        }
    }
    for (const loan of parts) {
        const ops = loan.reduce((sum, { ofOps }) => sum + ofOps, 0);
        const ns = loan.reduce((sum, { ofNs }) => sum + ofNs, 0);
        loan.forEach((part) => Object.assign(part,
            { ofOps: part.ofOps / ops, ofNs: ns ? part.ofNs / ns : part.ofOps / ops }));
    }
}

function findExtent() {
    const lanes = trace.tracks.filter(({ role }) => !UNDRAWN_ROLES.includes(role))
        .flatMap((track) => track.lanes);
    if (lanes.length) {
        trace.from = lanes.reduce((ns, lane) => Math.min(ns, trace.start[lane.first]), Infinity);
        trace.to = lanes.reduce((ns, lane) => Math.max(ns, trace.end[lane.last - 1]),
            trace.from + 1000);
    }
    // A range that overlaps a chosen period may be far longer than it.
    const period = trace.job.analysis.period;
    if (period && period.start_ns < trace.to && period.end_ns > trace.from) {
        const span = period.end_ns - period.start_ns;
        trace.from = trace.from < period.start_ns - span ? period.start_ns : trace.from;
        trace.to = trace.to > period.end_ns + span ? period.end_ns : trace.to;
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
    [trace.type, trace.place] = [new Uint32Array(count), new Uint32Array(count)];

    let [decoded, pausedAt] = [0, performance.now()];
    const [waiting, loans] = [/** @type {string[]} */ ([]), /** @type {number[][]} */ ([])];
    for (const script of blocks) {
        const block = JSON.parse(script.textContent ?? "");
        script.remove();
        for (const name of block.names) {
            trace.names.push(name);
        }
        for (const type of block.types) {
            trace.types.push(typeof type === "number" ? { kind: "range", name: type } : type);
        }
        for (const [caller, name, kind, isForward] of block.frames) {
            trace.frames.push({ caller, text: trace.names[name], kind, isForward: isForward > 0 });
        }
        for (const place of block.places) {
            trace.places.push(Object.assign(place, { code: 2 * trace.places.length + 1 }));
        }
        loans.push(block.loans);
        trace.collectives.push(Float64Array.from(block.collectives));
        waiting.push(block.events);
        if (!block.process) {
            continue;
        }
        const cursors = addProcess(block.process);
        while (waiting.length) {
            decodeEvents(waiting.shift() ?? "", cursors);
            decoded++;
            if (performance.now() - pausedAt > MS_BETWEEN_PAUSES) {
                report(decoded / blocks.length);
                await new Promise((resume) => setTimeout(resume));
                pausedAt = performance.now();
            }
        }
        block.process.tracks.forEach(makeLanes);
    }
    makeParts(loans.flat());
    numberSteps();
    findExtent();
}
