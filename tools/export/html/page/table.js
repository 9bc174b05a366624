// Shows a summary as a sortable table.
import { abbreviateNames } from "./abbreviate.js";
import { cssColorOf } from "./colors.js";
import { element, swatch } from "./dom.js";
import { exactBytes, exactDuration, formatBytes, formatCount, formatDuration, formatRate }
    from "./format.js";
import { sparkOf } from "./histogram.js";
import { rowName, sharedName } from "./names.js";
import { emptyAdvice } from "./scope.js";
import { search } from "./search.js";
import { select } from "./selection.js";
import { shareCell, sortableTable } from "./sortable.js";
import { state } from "./state.js";
import { NO_EVENT } from "./trace.js";

/**
 * @typedef {import("./summary.js").Group} Group
 * @typedef {import("./summary.js").Summary} Summary
 * @typedef {import("./sortable.js").Column<Group>} GroupColumn
 */

/** @param {Group} group */
export const groupName = ({ type, isAmbiguous, suffix }) =>
    rowName(type, state.wholeNames || isAmbiguous) + suffix;

/**
 * @param {string} title @param {keyof NonNullable<Group["times"]>} figure
 * @returns {GroupColumn}
 */
function timeColumn(title, figure) {
    const takesInferred = figure === "total" || figure === "mean";
    const floorFigure = figure === "total" || figure === "deviation" ? "max" : figure;
    return {
        title,
        key: ({ times }) => times?.[figure] ?? -1,
        cell: ({ times, inferredCount, measured, count, floorNs }) => {
            const isPartial = measured.length + inferredCount < count;
            const isWidened = times?.min !== measured[0] || times?.max !== measured.at(-1);
            const isFloor = times && times[floorFigure] <= floorNs;
            const isEstimate = isFloor || (takesInferred ? measured.length < count : isWidened);
            const mark = isPartial && figure === "total" ? ">" : isEstimate ? "~" : "";
            return times ? element("td", { title: exactDuration(times[figure]) },
                mark + formatDuration(times[figure])) : element("td", {}, "–");
        },
    };
}

/** @param {Summary} summary @returns {GroupColumn[]} */
function columnsOf({ subject, total }) {
    /** @type {GroupColumn} */
    const size = { title: "Size", key: ({ bytes }) => bytes,
        cell: ({ bytes }) => element("td", { title: exactBytes(bytes) }, formatBytes(bytes)) };
    /** @type {GroupColumn} */
    const bandwidth = { title: "Bandwidth",
        hint: "Size divided by time. For pageable memory, the time includes staging on the host.",
        key: ({ moved: { bytes, ns } }) => (ns ? bytes / ns : -1),
        cell: ({ moved: { bytes, ns } }) =>
            element("td", {}, ns ? formatRate(bytes / ns * 1e9) : "–") };
    return [
        { title: "Name", key: groupName, cell: (group) => element("td",
            { title: sharedName(group.type) }, swatch(cssColorOf(group.type)),
            groupName(group)) },
        { title: "Time", key: ({ times }) => times?.total ?? -1,
            cell: ({ times }) => shareCell(times && (total ? times.total / total : 0)) },
        timeColumn("Total", "total"),
        { title: "Count", key: ({ count }) => count,
            cell: ({ count }) => element("td", {}, formatCount(count)) },
        ...(subject === "Memory operations" ? [size, bandwidth] : []),
        timeColumn("Mean", "mean"), timeColumn("Median", "median"), timeColumn("Min", "min"),
        timeColumn("Max", "max"), timeColumn("StdDev", "deviation"),
        { title: "Spread", cell: (group) => element("td", {}, sparkOf(group)) },
    ];
}

/**
 * Shows a group's histogram and highlights its events on the timeline, or undoes both if the group
 * was already chosen.
 * @param {Group} group
 */
function chooseGroup({ type, isAmbiguous }) {
    const query = `"${rowName(type, isAmbiguous || (type.kind === "range" && state.wholeNames))}"`;
    const wasChosen = state.query === query;
    select(NO_EVENT);
    state.focus = wasChosen ? null : type;
    search(wasChosen ? "" : query);
}

/** @param {Summary} summary */
export function tableOf(summary) {
    if (!summary.groups.length) {
        return { nodes: [element("p", { className: "faint" }, `None here. ${emptyAdvice()}`)],
            mark: () => {} };
    }
    const table = sortableTable({
        subject: summary.subject,
        items: [...summary.groups].sort((a, b) => b.count - a.count),
        columns: columnsOf(summary),
        choose: chooseGroup,
        isChosen: (group) => group === (state.focus && summary.groupOf(state.focus)),
    });
    if (!state.wholeNames) {
        abbreviateNames([...table.nodes[0].querySelectorAll("td:first-child")]);
    }
    return table;
}
