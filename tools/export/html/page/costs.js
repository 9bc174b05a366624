// The inspector's details of a line, or of a frame of the flame graph.
import { abbreviateNames } from "./abbreviate.js";
import { cssColorOf } from "./colors.js";
import { element, factList, linkButton, swatch } from "./dom.js";
import { pathTo, zoomedFlame } from "./flame.js";
import { formatDuration } from "./format.js";
import { allLines, isChosenLine } from "./lines.js";
import { boxName } from "./names.js";
import { lineLabel } from "./places.js";
import { siteQuery, testFor } from "./query.js";
import { visitEvents } from "./scope.js";
import { search, stepToMatch } from "./search.js";
import { goToEvent } from "./selection.js";
import { stacksOf } from "./stack.js";
import { state } from "./state.js";
import { cellsIn, entryOf, isCounted, nsOf, Sum, tallyFacts } from "./tally.js";
import { durationOf, NO_EVENT, trace, typeOf } from "./trace.js";

/** @typedef {import("./tally.js").Cell} Cell */

const MOST_NAMED_COSTS = 5;

/** The line that was last chosen. It stays while a link in its details changes the search. */
let inspectedSite = "";

/**
 * Divides cells into groups, and returns them with the most time first.
 * @param {Cell[]} cells @param {(cell: Cell) => unknown} keyOf
 * @param {boolean} isDivided Borrowed work is an estimated share.
 */
function heaviest(cells, keyOf, isDivided = false) {
    const groups = /** @type {Map<unknown, {cell: Cell, sum: Sum}>} */ (new Map());
    for (const cell of cells) {
        const { sum } = entryOf(groups, keyOf(cell), () => ({ cell, sum: new Sum() }));
        sum.add(cell.sum);
        sum.isDivided ||= cell.isBorrowed && isDivided;
    }
    return [...groups.values()].sort((a, b) => b.sum.ns - a.sum.ns);
}

/**
 * Goes to the longest work of one name that a query finds.
 * @param {string} query @param {string} name
 */
function goToLongest(query, name) {
    const test = testFor(query);
    let longest = NO_EVENT;
    visitEvents("Kernels", state.scope, (event) => {
        if ((longest === NO_EVENT || durationOf(event) > durationOf(longest)) &&
            !typeOf(event).repeats && isCounted(event) &&
            test(trace.place[event], trace.type[event]) && boxName(typeOf(event)) === name) {
            longest = event;
        }
    });
    search(query);
    return longest === NO_EVENT || goToEvent(longest);
}

/**
 * @param {string} title @param {string} query Finds the events of `tally`.
 * @param {import("./tally.js").Tally} tally @param {[string, Node | string][]} moreFacts
 */
function costDetails(title, query, tally, moreFacts) {
    const work = heaviest(tally.cells, ({ type }) => boxName(trace.types[type]),
        tally.all.isDivided);
    const items = work.slice(0, MOST_NAMED_COSTS).flatMap(({ cell, sum }) => {
        const type = trace.types[cell.type];
        const link = linkButton(boxName(type), () => goToLongest(query, boxName(type)));
        link.title = `Go to the longest ${boxName(type)}`;
        link.prepend(swatch(cssColorOf(type)));
        return [link, element("span", {}, sum.timeText())];
    });
    if (items.length) {
        abbreviateNames(items.filter(({ tagName }) => tagName === "BUTTON"));
    }
    return [
        element("h2", { title }, lineLabel(title)),
        element("div", { className: "actions" }, linkButton("Go to its next event", () => {
            search(query);
            stepToMatch(1);
        })),
        factList([...tallyFacts(tally, nsOf(cellsIn(state.scope))), ...moreFacts]),
        element("h3", { hidden: !work.length },
            work.length > MOST_NAMED_COSTS ? "Most of its GPU time" : "Its GPU time"),
        element("div", { className: "costs" }, ...items),
    ];
}

/** Describes the chosen line, or else the one with the most GPU time. */
export function lineDetails() {
    const lines = allLines();
    inspectedSite = state.query && (lines.find(isChosenLine)?.site ?? inspectedSite);
    const line = lines.find(({ site }) => site === inspectedSite) ?? lines.at(0);
    if (!line) {
        return null;
    }
    const { site, tally, pass, blockedNs, longestWait } = line;
    const facts = /** @type {[string, Node | string][]} */ ([]);
    if (pass.ops) {
        facts.push(["Backward pass", pass.timeText()]);
    }
    if (longestWait !== NO_EVENT) {
        facts.push(["Host blocked", formatDuration(blockedNs)], ["Longest wait",
            linkButton(formatDuration(durationOf(longestWait)), () => goToEvent(longestWait))]);
    }
    const forward = tally.cells.filter(({ place }) => !place.isBackward);
    const cell = heaviest(forward.length ? forward : tally.cells, ({ place }) => place).at(0)?.cell;
    const place = cell?.place ?? trace.parts[trace.place[longestWait]]?.at(0)?.place;
    return [...costDetails(site, siteQuery(site), tally, facts),
        ...(place ? stacksOf(place, "Its costliest stack") : [])];
}

/** Describes the frame that the flame graph is zoomed to. */
export function flameDetails() {
    const flame = zoomedFlame();
    const { level, tally } = flame;
    return tally.all.ops ? costDetails(level.text, pathTo(flame), tally, []) : null;
}
