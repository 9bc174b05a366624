// Fills in the page's header, and divides the window between the timeline and the panel.
import { byId, clamp, followDrag } from "./dom.js";
import { isTimeUnjudged } from "./findings.js";
import { counted, formatDuration } from "./format.js";
import { gatherNotes } from "./notes.js";
import { openTab } from "./panel.js";
import { rowsHeight } from "./rows.js";
import { changed, onChange } from "./state.js";
import { countOf, trace } from "./trace.js";

const MOST_TIMELINE_SHARE = 0.62;
const LEAST_TIMELINE_SHARE = 0.5;
/** The header, and a panel that holds an inspector with its histogram. */
const PIXELS_BESIDE_TIMELINE = 310;

function showHeader() {
    const [{ file, command }, others] = [trace.processes[0], trace.processes.length - 1];
    const gpus = new Set(trace.tracks.flatMap(({ gpu }) => (gpu ? [gpu.number] : [])));
    const title = file.replace(/\.gtrace$/, "") + (others ? ` and ${others} more` : "");
    byId("title").textContent = title;
    byId("title").title = command;
    document.title = `${title} · gtrace`;
    byId("facts").textContent = [
        trace.job.events && formatDuration(trace.to - trace.from),
        counted(trace.job.events - countOf(trace.tracks, "inferred"), "event"),
        gpus.size && counted(gpus.size, "GPU"),
        trace.job.analysis.period?.when ?? (trace.job.startedMs &&
            `${new Date(trace.job.startedMs).toISOString().slice(0, 16).replace("T", " ")} UTC`),
    ].filter(Boolean).join(" · ");

    const { findings } = trace.job.analysis;
    const advice = [findings.length && counted(findings.length, "finding"),
        isTimeUnjudged() && "not all judged"].filter(Boolean).join(", ");
    Object.assign(byId("advice"),
        { hidden: !advice, textContent: advice, onclick: () => openTab("Findings") });

    const notes = gatherNotes();
    const warnings = [trace.processes.some(({ postmortem }) => postmortem.length) && "Post-mortem",
        notes.length && counted(notes.length, "note")].filter(Boolean);
    Object.assign(byId("warning"), { hidden: !warnings.length, textContent: warnings.join(", "),
        title: notes.slice(0, 10).join("\n"), onclick: () => openTab("Notes") });
}

/**
 * Until the user drags the splitter, the timeline is as tall as its rows need, up to
 * MOST_TIMELINE_SHARE of the window. In a low window, it leaves more to the panel.
 */
function startSplitter() {
    const timeline = byId("timeline");
    let chosen = 0;
    const fit = () => {
        const needed = byId("rows").offsetTop - timeline.offsetTop + rowsHeight() + 8;
        const room = clamp(innerHeight - PIXELS_BESIDE_TIMELINE, innerHeight * LEAST_TIMELINE_SHARE,
            innerHeight * MOST_TIMELINE_SHARE);
        const height = chosen || Math.min(needed, Math.round(room));
        timeline.style.height = `${height}px`;
    };
    byId("splitter").onpointerdown = (press) => {
        const height = timeline.offsetHeight;
        followDrag(press, (event) => {
            chosen = Math.max(1, height + event.clientY - press.clientY);
            fit();
        });
    };
    onChange(["rows", "size"], fit);
    fit();
}

/**
 * Redraws when the pixel density changes. A window that moves to another screen may keep its size,
 * so watching the size is not enough.
 */
function watchDensity() {
    matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", () => {
        changed("size");
        watchDensity();
    }, { once: true });
}

export function startFrame() {
    showHeader();
    startSplitter();
    watchDensity();
    const observer = new ResizeObserver(() => changed("size"));
    ["rows", "panel"].forEach((id) => observer.observe(byId(id)));
}
