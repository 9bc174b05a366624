// The Lines tab: the figures of `gtrace stats -r lines`, for any scope.
import { element } from "./dom.js";
import { exactDuration, formatDuration } from "./format.js";
import { lineLabel, siteOf, textNumbered } from "./places.js";
import { siteQuery } from "./query.js";
import { durationIn, emptyAdvice, visitEvents } from "./scope.js";
import { search } from "./search.js";
import { select } from "./selection.js";
import { shareCell, sortableTable } from "./sortable.js";
import { state } from "./state.js";
import { cellsIn, divisionTest, entryOf, nsOf, placeNotes, Sum, Tally } from "./tally.js";
import { durationOf, NO_EVENT, trace, trackOf, typeOf, WORK_ROLES } from "./trace.js";

/**
 * @typedef {object} Line
 * @property {string} site
 * @property {Tally} tally
 * @property {Sum} pass All the work of the backward passes that the line started.
 * @property {number} blockedNs
 * @property {number} longestWait An event, or NO_EVENT.
 */

/** @typedef {import("./sortable.js").Column<Line>} LineColumn */

let lastLines = /** @type {{cells: object, lines: Line[]} | null} */ (null);
let waitingCalls = /** @type {Map<object, Map<number, number>> | null} */ (null);

/** Finds the calls that waited for their own work: for each process, their places by their ids. */
function findWaitingCalls() {
    const byProcess = new Map(trace.processes.map((process) => [process, new Map()]));
    for (const { role, first, last, process } of trace.tracks) {
        for (let event = first; event < last && WORK_ROLES.includes(role); event++) {
            const { waitPlace } = typeOf(event);
            if (waitPlace) {
                byProcess.get(process)?.set(trace.value[event], waitPlace);
            }
        }
    }
    return byProcess;
}

/** @param {(site: string) => Line} lineAt */
function addWaits(lineAt) {
    const byProcess = (waitingCalls ??= findWaitingCalls());
    const hasAny = [...byProcess.values()].some(({ size }) => size);
    visitEvents("Calls", state.scope, (event) => {
        const code = typeOf(event).waits ? trace.place[event]
            : hasAny && byProcess.get(trackOf(event).process)?.get(trace.value[event]);
        if (code) {
            const line = lineAt(siteOf(trace.parts[code][0].place));
            line.blockedNs += durationIn(state.scope, event);
            if (line.longestWait === NO_EVENT || durationOf(event) > durationOf(line.longestWait)) {
                line.longestWait = event;
            }
        }
    });
}

/** Returns the lines, with the most GPU time first. */
export function allLines() {
    const cells = cellsIn(state.scope);
    if (lastLines?.cells === cells) {
        return lastLines.lines;
    }
    const bySite = /** @type {Map<string, Line>} */ (new Map());
    /** @param {string} site */
    const lineAt = (site) => entryOf(bySite, site,
        () => ({ site, tally: new Tally(), pass: new Sum(), blockedNs: 0, longestWait: NO_EVENT }));
    const isDivided = divisionTest(siteOf);
    for (const cell of cells) {
        lineAt(siteOf(cell.place)).tally.addCell(cell, isDivided(cell));
        if (cell.place.pass) {
            lineAt(textNumbered(cell.place.pass)).pass.add(cell.sum);
        }
    }
    addWaits(lineAt);
    const lines = [...bySite.values()]
        .sort((a, b) => b.tally.all.ns - a.tally.all.ns || b.blockedNs - a.blockedNs ||
            (a.site < b.site ? -1 : 1));
    lastLines = { cells, lines };
    return lines;
}

/** @param {Line} line */
export const isChosenLine = ({ site }) => state.query === siteQuery(site);

/** @param {string} text @param {number} ns */
const figureCell = (text, ns) =>
    element("td", { className: ns ? "" : "faint", title: exactDuration(Math.round(ns)) }, text);

/**
 * @param {string} title @param {string} hint @param {(line: Line) => Sum} sumFor
 * @returns {LineColumn}
 */
const sumColumn = (title, hint, sumFor) => ({
    title, hint,
    key: (line) => sumFor(line).ns,
    cell: (line) => (sumFor(line).hasTime()
        ? figureCell(sumFor(line).ops ? sumFor(line).timeText() : "0", sumFor(line).ns)
        : element("td", {}, "–")),
});

/** @param {Line[]} lines @param {number} totalNs @returns {LineColumn[]} */
function lineColumns(lines, totalNs) {
    /** @param {LineColumn[]} columns */
    const ifBackward = (...columns) =>
        (lines.some(({ tally }) => tally.backward.ops) ? columns : []);
    return [
        { title: "Site", key: ({ site }) => lineLabel(site),
            cell: ({ site }) => element("td", { title: site }, lineLabel(site)) },
        { title: "Time", key: ({ tally }) => tally.all.ns,
            cell: ({ tally }) => shareCell(totalNs && tally.all.ns / totalNs) },
        sumColumn("GPU time", "The time of all the work that the line caused",
            ({ tally }) => tally.all),
        ...ifBackward(
            sumColumn("Forward", "Its work outside any backward pass",
                ({ tally }) => tally.forward),
            sumColumn("Backward", "Its work in backward passes", ({ tally }) => tally.backward)),
        { title: "Launches", key: ({ tally }) => tally.all.launches, cell: ({ tally: { all } }) =>
            element("td", { className: all.launches ? "" : "faint" }, all.launchesText()) },
        { title: "Host blocked", hint: "The time for which the line waited for the GPU",
            key: ({ blockedNs }) => blockedNs,
            cell: ({ blockedNs: ns }) => figureCell(ns ? formatDuration(ns) : "0", ns) },
        ...ifBackward(sumColumn("Backward pass",
            "All the work of the backward() that the line called", ({ pass }) => pass)),
    ];
}

export function linesTable() {
    const [lines, cells] = [allLines(), cellsIn(state.scope)];
    if (!lines.length) {
        const text = `No line here queued GPU work or waited for it. ${emptyAdvice()}`;
        return { nodes: [element("p", { className: "faint" }, text)], mark: () => {} };
    }
    const { nodes, mark } = sortableTable({
        subject: "Lines", items: lines, columns: lineColumns(lines, nsOf(cells)),
        isChosen: isChosenLine,
        choose: (line) => {
            select(NO_EVENT);
            search(isChosenLine(line) ? "" : siteQuery(line.site));
        },
    });
    return { nodes: [...nodes, ...placeNotes(cells)], mark };
}
