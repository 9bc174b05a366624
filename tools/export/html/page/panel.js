// The tabs under the timeline.
import { showBandwidth } from "./bandwidth.js";
import { byId, element, inputById } from "./dom.js";
import { showFindings } from "./findings.js";
import { showFlames } from "./flame.js";
import { linesTable } from "./lines.js";
import { showNotes } from "./notes.js";
import { rooflines, showRoofline } from "./roofline.js";
import { changed, onChange, state } from "./state.js";
import { SUBJECTS, summaryOf } from "./summary.js";
import { tableOf } from "./table.js";
import { isWork, trace } from "./trace.js";

/**
 * @typedef {import("./summary.js").Subject} SummaryTab
 * @typedef {SummaryTab | "Lines" | "Flame graph" | "Bandwidth" | "Roofline" | "Findings" |
 *     "Notes"} Tab
 */

/** What fills each tab that is not a table. @type {Partial<Record<Tab, typeof showNotes>>} */
const SHEETS = {
    "Flame graph": showFlames, Bandwidth: showBandwidth, Roofline: showRoofline,
    Findings: showFindings, Notes: showNotes,
};

/** The tabs that this trace has. */
export const tabs = /** @type {Tab[]} */ ([]);
let currentTab = /** @type {Tab} */ ("Notes");
let markChosenRow = () => {};

/** Returns the summary in the current tab, or null if that tab shows none. */
export const shownSummary = () => (currentTab === "Lines" || currentTab in SHEETS ? null
    : summaryOf(/** @type {SummaryTab} */ (currentTab)));

export const shownTab = () => currentTab;

/** @param {Tab} tab */
export function openTab(tab) {
    currentTab = tab;
    byId("sheet").scrollTop = 0;
    changed("tables");
}

function showSheet() {
    const [sheet, summary, focused] = [byId("sheet"), shownSummary(), document.activeElement?.id];
    inputById("whole-names").checked = state.wholeNames;
    for (const button of byId("tabs").children) {
        button.ariaSelected = String(button.textContent === currentTab);
    }
    if (summary || currentTab === "Lines") {
        const table = summary ? tableOf(summary) : linesTable();
        sheet.replaceChildren(...table.nodes);
        markChosenRow = table.mark;
        markChosenRow();
    } else {
        SHEETS[currentTab]?.(sheet);
    }
    if (focused?.startsWith("sort-")) {
        document.getElementById(focused)?.focus();
    }
}

/** @returns {Tab[]} */
function tabsWithContent() {
    const kinds = new Set(trace.types.map(({ kind }) => kind));
    const { gpus, findings, not_judged: omissions } = trace.job.analysis;
    const subjects = new Set([...kinds].map((kind) => SUBJECTS[kind]));
    return /** @type {Tab[]} */ ([
        ...[...new Set(Object.values(SUBJECTS))].filter((one) => one && subjects.has(one)),
        ...(trace.types.some((type) => isWork(type) || type.waits) ? ["Lines"] : []),
        ...(trace.types.some(isWork) ? ["Flame graph"] : []),
        ...(kinds.has("copy") ? ["Bandwidth"] : []),
        ...(rooflines().length ? ["Roofline"] : []),
        ...(gpus.length || findings.length || omissions.length ? ["Findings"] : []), "Notes"]);
}

export function startPanel() {
    tabs.push(...tabsWithContent());
    byId("tabs").append(...tabs.map(
        (tab) => element("button", { role: "tab", onclick: () => openTab(tab) }, tab)));
    inputById("whole-names").onchange = () => {
        state.wholeNames = inputById("whole-names").checked;
        changed("tables");
    };
    onChange(["tables"], showSheet);
    onChange(["selection", "search"], () => markChosenRow());
    onChange(["size", "theme"], () => currentTab === "Bandwidth" && showSheet());
    onChange(["size", "search"], () => currentTab === "Flame graph" && showSheet());
    onChange(["size", "theme", "search"], () => currentTab === "Roofline" && showSheet());
    openTab(tabs[0]);
}
