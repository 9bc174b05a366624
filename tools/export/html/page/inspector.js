// The inspector beside the tables. It shows the details of the selected event, or else of a row of
// the summary, a line or a frame.
import { flameDetails, lineDetails } from "./costs.js";
import { caveatsOf, factsOf, headingOf, linkTerm, linkText } from "./describe.js";
import { byId, element, factList, linkButton } from "./dom.js";
import { formatCount, formatDuration } from "./format.js";
import { histogramOf } from "./histogram.js";
import { boxName, rowName, shortName, wholeName } from "./names.js";
import { shownSummary, shownTab } from "./panel.js";
import { partsOf } from "./places.js";
import { WHOLE_RUN } from "./scope.js";
import { goToEvent, zoomToEvent } from "./selection.js";
import { eventStacks, placeFacts } from "./stack.js";
import { onChange, state } from "./state.js";
import { notableSteps, stepTitle } from "./steps.js";
import { isMeasured, SUBJECTS, summaryOf } from "./summary.js";
import { durationOf, isPart, NO_EVENT, rangesAround, trace, trackOf, typeOf } from "./trace.js";

/** @typedef {import("./trace.js").Type} Type */

const MOST_LINKS = 6;

/** @param {Type} type @param {Node[]} actions */
function titleOf(type, ...actions) {
    const heading = headingOf(type);
    const toggle = linkButton("", () => show(!heading.classList.contains("whole")));
    /** @param {boolean} isWhole */
    const show = (isWhole) => {
        heading.classList.toggle("whole", isWhole);
        heading.lastChild?.replaceWith(rowName(type, isWhole || type.kind === "range"));
        toggle.textContent = isWhole ? "Short name" : "Whole name";
    };
    toggle.hidden = shortName(type) === wholeName(type) && wholeName(type).length < 60;
    show(state.wholeNames && !toggle.hidden);
    return [heading, element("div", { className: "actions" }, ...actions, toggle)];
}

/** @param {number[]} events @param {(event: number) => string} textOf */
function linksTo(events, textOf) {
    const others = events.length - MOST_LINKS;
    return element("div", {},
        ...events.slice(0, MOST_LINKS).map((one) => linkButton(textOf(one), () => goToEvent(one))),
        others > 0 ? `and ${formatCount(others)} more` : "");
}

/** @param {number} event */
function eventDetails(event) {
    const { linked } = state;
    const type = typeOf(event);
    const onCpu = trackOf(event).thread ? event : linked.at(0);
    const around = onCpu === undefined ? [] : rangesAround(onCpu).slice(-1);
    const facts = /** @type {[string, Node | string][]} */ (factsOf(event, linked));
    const parts = partsOf(event);
    facts.unshift(...placeFacts(parts.map(({ place }) => place)));
    if (linked.length) {
        facts.push([linkTerm(event), linksTo(linked, linkText)]);
    }
    if (around.length) {
        facts.push(["In range", linksTo(around, (range) => boxName(typeOf(range)))]);
    }
    for (const [term, step] of type.kind === "step" ? notableSteps(event) : []) {
        facts.push([term, linksTo([step],
            () => `${stepTitle(step)}, ${formatDuration(durationOf(step))}`)]);
    }
    if (type.vendor) {
        facts.push(["CorrId", String(trace.value[event])]);
    }
    return [...titleOf(type, linkButton("Zoom to it", () => zoomToEvent(event))), factList(facts),
        ...caveatsOf(type), ...eventStacks(parts)];
}

/** @param {import("./summary.js").Summary} summary @param {import("./summary.js").Group} group */
function groupDetails(summary, group) {
    const { type, count, measured, times } = group;
    /** @param {number} ns */
    const linkToOne = (ns) => linkButton(formatDuration(ns), () => {
        const event = summary.findEvent(group, ns);
        return event === undefined || goToEvent(event);
    });
    const facts = /** @type {[string, Node | string][]} */ ([["Count", formatCount(count) +
        (measured.length < count ? `, of which ${formatCount(measured.length)} timed` : "")]]);
    if (times && measured.length) {
        facts.push(["Shortest", linkToOne(times.min)], ["Longest", linkToOne(times.max)]);
    }
    return [...titleOf(type), factList(facts)];
}

/**
 * Returns the type of the summary row with the largest total time, or null. The inspector shows
 * that row while the user has chosen nothing.
 */
function largestShown() {
    const groups = shownSummary()?.groups ?? [];
    return groups.length ? groups.reduce(
        (a, b) => ((b.times?.total ?? 0) > (a.times?.total ?? 0) ? b : a)).type : null;
}

function showInspector() {
    const { selected } = state;
    const tab = shownTab();
    const details = selected !== NO_EVENT ? null
        : tab === "Lines" ? lineDetails() : tab === "Flame graph" ? flameDetails() : null;
    if (details) {
        byId("inspector").replaceChildren(...details);
        return;
    }
    const type = state.focus ?? largestShown();
    const subject = type && SUBJECTS[type.kind];
    const isProjection = selected !== NO_EVENT && trackOf(selected).role === "projections";
    // A selected range is the scope itself, so it is compared with those of the whole run.
    const scope = isPart(selected) ? WHOLE_RUN : state.scope;
    const summary = subject && !isProjection ? summaryOf(subject, scope) : null;
    const group = type && summary?.groupOf(type);
    const inspector = byId("inspector");
    if (selected !== NO_EVENT) {
        inspector.replaceChildren(...eventDetails(selected));
    } else if (summary && group) {
        inspector.replaceChildren(...groupDetails(summary, group));
    } else {
        inspector.replaceChildren(element("p", { className: "faint" }, "Click an event for more."));
    }
    if (summary && group && group.measured.length > 1) {
        const isMarked = selected !== NO_EVENT && isMeasured(typeOf(selected));
        inspector.append(...histogramOf(summary, group, isMarked ? durationOf(selected) : NaN));
    }
}

export function startInspector() {
    onChange(["selection", "tables"], showInspector);
    onChange(["search"], () => state.selected === NO_EVENT && showInspector());
}
