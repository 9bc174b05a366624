// Keeps what the page shows in the URL's fragment, so that a link, a reload and Back restore it.
// docs/timeline.md lists the fragment's parameters.
import { showLibraryFrames } from "./flame.js";
import { adoptEntry, recordAddress, startHistory } from "./history.js";
import { checkLink, showNotice } from "./notice.js";
import { openTab, shownTab, tabs } from "./panel.js";
import { RunPart } from "./part.js";
import { revealRow } from "./rows.js";
import { limitToView, setScope } from "./scope.js";
import { search } from "./search.js";
import { clearSelection, select, zoomToEvent, zoomToPart } from "./selection.js";
import { afterChanges, changed, onChange, state } from "./state.js";
import { CALL_ROLES, eventsWithId, NO_EVENT, PROJECTION_ROLES, RANGE_ROLES, STEP_ROLES, trace,
    trackOf, WORK_ROLES } from "./trace.js";
import { restingView, setView, wholeView } from "./view.js";

const SPAN_AROUND_NS = 1e6;
const MOST_SCOPE_CHARACTERS = 80;

const addressKinds = () => Object.entries(
    { call: CALL_ROLES, op: WORK_ROLES, range: RANGE_ROLES, projection: PROJECTION_ROLES,
        step: STEP_ROLES });

/** Reads the part in scope, which a selected one implies. @param {URLSearchParams} words */
function readPart(words) {
    const [text, isQueued] = [words.get("scope"), words.get("work") === "queued"];
    const [, name, instance, step] = /^(?:range:(.*)\/(\d+)|step:(\d+))$/s.exec(text ?? "") ?? [];
    const implied = state.scope.part;
    const part = step ? new RunPart(null, Number(step) - 1, true)
        : instance ? new RunPart(name, Number(instance), isQueued)
        : implied && isQueued ? new RunPart(implied.name, implied.index, true) : implied;
    if (text !== null && !((step || instance) && part?.events.length)) {
        showNotice(`The link has the scope ${text.slice(0, MOST_SCOPE_CHARACTERS)}, ` +
            "but there is no such range or step here. It may be from another trace.");
    }
    setScope({ part: part?.events.length ? part : null });
}

/**
 * Reads how the tables are shown. A link inside the page leaves alone what it does not mention.
 * @param {URLSearchParams} words @param {boolean} isLink
 */
function readTables(words, isLink) {
    /** @param {string} word */
    const applies = (word) => !isLink || words.has(word);
    const tab = tabs.find((one) => one === words.get("tab")) ?? tabs[0];
    if (applies("tab") && tab !== shownTab()) {
        openTab(tab);
    }
    if (applies("sort")) {
        state.order =
            { title: words.get("sort") ?? "", isAscending: words.get("order") === "ascending" };
    }
    if (applies("names")) {
        state.wholeNames = words.get("names") === "whole";
    }
    limitToView(applies("in-view") ? words.get("in-view") === "1" : Boolean(state.scope.view));
    changed("tables");
}

/** @param {boolean} isLink The address was typed or followed while the page was open. */
function readAddress(isLink) {
    const words = new URLSearchParams(location.hash.slice(1));
    /** @param {string} word */
    const number = (word) => (/^-?\d{1,16}$/.test(words.get(word) ?? "") ? Number(words.get(word))
        : NaN);
    const process = trace.processes[number("process") || 0];
    const [word, roles] = addressKinds().find(([one]) => words.has(one)) ?? ["", []];
    const event = (process && eventsWithId(process, roles, number(word))[number("nth") || 0]) ??
        NO_EVENT;
    checkLink(words, event !== NO_EVENT);
    showLibraryFrames(words.get("libraries") === "1");
    search(words.get("find") ?? "");
    clearSelection();
    select(event);
    readPart(words);
    const ends = /^(-?\d{1,16})\/(-?\d{1,16})$/.exec(words.get("measure") ?? "");
    state.measured = ends && [Number(ends[1]), Number(ends[2])];
    if (event !== NO_EVENT) {
        revealRow(event);
    }
    if (number("to") > number("from")) {
        setView(number("from"), number("to") - number("from"));
    } else if (!Number.isNaN(number("at"))) {
        setView(number("at") - SPAN_AROUND_NS / 2, SPAN_AROUND_NS);
    } else if (event !== NO_EVENT) {
        zoomToEvent(event, 0.2, setView);
    } else if (state.scope.part) {
        zoomToPart(state.scope.part, setView);
    } else {
        setView(wholeView().from, wholeView().span);
    }
    readTables(words, isLink);
    adoptEntry();
}

/** @param {number} event @returns {[string, number][]} */
function eventWords(event) {
    const [{ process, role }, id] = [trackOf(event), trace.value[event]];
    const [word, roles] = addressKinds().find(([, some]) => some.includes(role)) ?? ["", []];
    /** @type {[string, number][]} */
    const words = [["process", trace.processes.indexOf(process)], [word, id],
        ["nth", eventsWithId(process, roles, id).indexOf(event)]];
    return words.filter(([one, value]) => value || one === word);
}

/** Returns the parameters that describe the tables. Those that are false are left out. */
function tableWords() {
    const { scope: { part, view }, order, wholeNames, libraryFrames } = state;
    return Object.entries({
        scope: part && (part.name === null ? `step:${part.index + 1}` : `range:${part.title()}`),
        work: part?.name !== null && part?.isQueued && "queued",
        "in-view": view && 1,
        tab: shownTab() !== tabs[0] && shownTab(),
        sort: order.title,
        order: order.isAscending && "ascending",
        names: wholeNames && "whole",
        libraries: libraryFrames && 1,
    }).filter(([, value]) => value);
}

function writeAddress() {
    const [{ from, span }, { selected, measured, query, scope }] = [restingView(), state];
    const isWhole = span >= wholeView().span && selected === NO_EVENT && !scope.part;
    const words = [
        ...(isWhole ? [] : [["from", Math.round(from)], ["to", Math.round(from + span)]]),
        ...(selected === NO_EVENT ? [] : eventWords(selected)),
        ...(measured ? [["measure", measured.map(Math.round).join("/")]] : []),
        ...(query ? [["find", query]] : []),
        ...tableWords(),
    ];
    // A fragment may hold these two characters as they are, and is easier to read with them.
    recordAddress(new URLSearchParams(words.map((pair) => pair.map(String))).toString()
        .replaceAll("%2F", "/").replaceAll("%3A", ":"));
}

export function startAddress() {
    addEventListener("popstate", (event) => readAddress(!event.state));
    readAddress(false);
    startHistory();
    onChange(["jump", "scope"], writeAddress);
    afterChanges(["view", "selection", "search", "tables"], writeAddress);
}
