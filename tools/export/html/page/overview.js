// The overview strip. It shows, for the whole run, how busy the GPUs are, where the search matches
// are, and which part is in view.
import { canvasById, followDrag, freshContext, placeIn } from "./dom.js";
import { drawArea } from "./plot.js";
import { allRows } from "./rows.js";
import { matchesBefore } from "./search.js";
import { onChange, state } from "./state.js";
import { theme } from "./theme.js";
import { glideTo, setView, wholeView, zoomBy } from "./view.js";

const GRIP_PIXELS = 5;

let overviewBusy = new Float64Array();
let overviewMatches = /** @type {number[]} */ ([]);

function sumOverview() {
    const count = Math.ceil(canvasById("overview").clientWidth / 2);
    const { from, span } = wholeView();
    overviewBusy = new Float64Array(count);
    for (const { busy } of allRows) {
        busy?.shares(from, span / count, count).forEach((share, at) => (overviewBusy[at] += share));
    }
    const peak = Math.max(...overviewBusy) || 1;
    overviewBusy = overviewBusy.map((sum) => sum / peak);
    const passed = Array.from({ length: state.matches ? count + 1 : 0 },
        (_, edge) => matchesBefore(from + span * edge / count));
    overviewMatches = passed.slice(1).map((number, at) => Number(number > passed[at]));
}

/** Returns the x coordinates of the view's left and right edges on the strip. */
function windowEdges() {
    const { from, span } = wholeView();
    const width = canvasById("overview").clientWidth;
    return [state.from, state.from + state.span].map((ns) => (ns - from) / span * width);
}

function drawOverview() {
    const canvas = canvasById("overview");
    const { clientWidth: width, clientHeight: height } = canvas;
    const context = freshContext(canvas);
    const [left, right] = windowEdges();
    context.fillStyle = theme.raised;
    context.fillRect(0, 0, width, height);
    context.fillStyle = theme.busy;
    context.globalAlpha = 0.55;
    drawArea(context, overviewBusy, width, height, height - 9);
    context.globalAlpha = 1;
    context.fillStyle = context.strokeStyle = theme.accent;
    drawArea(context, overviewMatches, width, 6, 4);
    context.lineWidth = 1.5;
    context.strokeRect(left + 0.75, 0.75, Math.max(1, right - left - 1.5), height - 1.5);
    context.fillStyle = theme.wash;
    context.fillRect(left, 0, right - left, height);
}

/**
 * Returns what a drag from `x` would do: choose a new view, move the view, or move one edge.
 * @param {number} x
 */
function gripAt(x) {
    const [left, right] = windowEdges();
    if (x < left - GRIP_PIXELS || x > right + GRIP_PIXELS || state.span >= wholeView().span) {
        return "choose";
    }
    const hasEdges = right - left > 4 * GRIP_PIXELS;
    return hasEdges && x < left + GRIP_PIXELS ? "left"
        : hasEdges && x > right - GRIP_PIXELS ? "right" : "move";
}

/** @param {PointerEvent} press */
function dragOverview(press) {
    const canvas = canvasById("overview");
    const whole = wholeView();
    /** @param {PointerEvent} event */
    const timeOf = (event) =>
        whole.from + placeIn(canvas, event).x / canvas.clientWidth * whole.span;
    const [grip, pressed] = [gripAt(placeIn(canvas, press).x), timeOf(press)];
    const { from, span } = state;
    const fixed = grip === "left" ? from + span : grip === "right" ? from : pressed;
    let hasMoved = false;
    followDrag(press, (event) => {
        hasMoved ||= Math.abs(event.clientX - press.clientX) > 2;
        if (hasMoved && grip === "move") {
            setView(from + timeOf(event) - pressed, span);
        } else if (hasMoved) {
            setView(Math.min(fixed, timeOf(event)), Math.abs(timeOf(event) - fixed));
        }
    }, () => hasMoved || glideTo(pressed - span / 2, span));
}

export function startOverview() {
    const canvas = canvasById("overview");
    const cursors = { choose: "", left: "ew-resize", right: "ew-resize", move: "grab" };
    canvas.onpointerdown = (press) => press.button || dragOverview(press);
    canvas.onpointermove = (event) => {
        canvas.style.cursor = cursors[gripAt(placeIn(canvas, event).x)];
    };
    canvas.onwheel = (event) => {
        event.preventDefault();
        zoomBy(1.25 ** Math.sign(event.deltaY));
    };
    onChange(["size", "search"], sumOverview);
    onChange(["view", "size", "search", "theme"], drawOverview);
}
