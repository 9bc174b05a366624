// The line above the tables that says what they cover, unless that is the whole run.
import { byId, element, inputById, linkButton } from "./dom.js";
import { counted, formatCount } from "./format.js";
import { shownTab } from "./panel.js";
import { RunPart } from "./part.js";
import { limitToView, WHOLE_RUN } from "./scope.js";
import { choosePart, zoomToPart } from "./selection.js";
import { afterChanges, onChange, state } from "./state.js";
import { summaryOf } from "./summary.js";
import { trace } from "./trace.js";

const UNSCOPED_TABS = ["Findings", "Notes"];

/** Each range's part by the other rule, or null if both rules give the same work. */
const otherParts = /** @type {WeakMap<RunPart, RunPart | null>} */ (new WeakMap());

/** @param {RunPart} part */
function otherPartOf(part) {
    if (part.name !== null && !otherParts.has(part)) {
        const other = new RunPart(part.name, part.index, !part.isQueued);
        otherParts.set(part,
            JSON.stringify(other.work()) === JSON.stringify(part.work()) ? null : other);
    }
    return otherParts.get(part);
}

/** Returns the two buttons that choose a range's work. @param {RunPart[]} parts */
function ruleButtons(...parts) {
    const buttons = parts.sort((a, b) => Number(a.isQueued) - Number(b.isQueued)).map((part) =>
        element("button", {
            id: part.isQueued ? "work-queued" : "work-during",
            ariaPressed: String(part === state.scope.part),
            title: part.isQueued ? "The GPU work that its calls queued, whenever that ran"
                : `The GPU work that overlaps it, as with --filter-nvtx ${part.title()}`,
            onclick: () => choosePart(part),
        }, part.isQueued ? "Work that it queued" : "Work that ran during it"));
    return element("span", { className: "switch", role: "group", ariaLabel: "Which work" },
        ...buttons);
}

/** @param {RunPart} part */
function partControls(part) {
    const [other, all] = [otherPartOf(part), trace.processes.length];
    const kernels = summaryOf("Kernels").groups.reduce((sum, { count }) => sum + count, 0);
    const where = all > 1
        ? ` in ${formatCount(part.events.length)} of ${formatCount(all)} processes` : "";
    return [
        element("span", { className: "name", title: part.title() },
            "Only ", element("b", {}, part.title())),
        element("span", { className: "faint" }, counted(kernels, "kernel") + where),
        ...(other ? [ruleButtons(part, other)] : []),
        linkButton("Zoom to it", () => zoomToPart(part)),
        linkButton("Clear", () => choosePart(null)),
    ];
}

function showScope() {
    const [bar, { part, view }, focused] = [byId("scope"), state.scope, document.activeElement?.id];
    const note = UNSCOPED_TABS.includes(shownTab()) ? "This tab covers the whole run."
        : view ? "Totals are cut to the view." : "";
    bar.hidden = state.scope === WHOLE_RUN;
    bar.replaceChildren(...(part ? partControls(part) : []),
        element("span", { className: "faint" }, note));
    inputById("in-view").checked = Boolean(view);
    if (focused?.startsWith("work-")) {
        document.getElementById(focused)?.focus();
    }
}

export function startScopeBar() {
    const box = inputById("in-view");
    box.onchange = () => limitToView(box.checked);
    afterChanges(["view"], () => limitToView(Boolean(state.scope.view)));
    onChange(["tables"], showScope);
}
