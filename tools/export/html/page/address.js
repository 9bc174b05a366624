// Keeps the view, the selection and the search in the URL's fragment, so that a link can lead to a
// time or an event. docs/timeline.md lists the fragment's parameters.
import { showLibraryFrames } from "./flame.js";
import { checkLink } from "./notice.js";
import { revealRow } from "./rows.js";
import { search } from "./search.js";
import { select, zoomToEvent } from "./selection.js";
import { afterChanges, state } from "./state.js";
import { CALL_ROLES, eventsWithId, NO_EVENT, PROJECTION_ROLES, RANGE_ROLES, trace, trackOf,
    WORK_ROLES } from "./trace.js";
import { setView, wholeView } from "./view.js";

const SPAN_AROUND_NS = 1e6;

const addressKinds = () => Object.entries(
    { call: CALL_ROLES, op: WORK_ROLES, range: RANGE_ROLES, projection: PROJECTION_ROLES });

/** @param {string} url */
function readAddress(url) {
    const words = new URLSearchParams(new URL(url).hash.slice(1));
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
    select(event);
    if (event !== NO_EVENT) {
        revealRow(event);
    }
    if (number("to") > number("from")) {
        setView(number("from"), number("to") - number("from"));
    } else if (!Number.isNaN(number("at"))) {
        setView(number("at") - SPAN_AROUND_NS / 2, SPAN_AROUND_NS);
    } else if (event !== NO_EVENT) {
        zoomToEvent(event, 0.2, setView);
    } else {
        setView(wholeView().from, wholeView().span);
    }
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

function writeAddress() {
    const { from, span, selected, query, libraryFrames } = state;
    const isWhole = span >= wholeView().span && selected === NO_EVENT;
    const words = [
        ...(isWhole ? [] : [["from", Math.round(from)], ["to", Math.round(from + span)]]),
        ...(selected === NO_EVENT ? [] : eventWords(selected)),
        ...(query ? [["find", query]] : []),
        ...(libraryFrames ? [["libraries", 1]] : []),
    ];
    const fragment = new URLSearchParams(words.map((pair) => pair.map(String))).toString();
    if (fragment !== location.hash.slice(1)) {
        history.replaceState(null, "", `#${fragment}`);
    }
}

export function startAddress() {
    addEventListener("hashchange", (event) => readAddress(event.newURL));
    readAddress(location.href);
    afterChanges(["view", "selection", "search"], writeAddress);
}
