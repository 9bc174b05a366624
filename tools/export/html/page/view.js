// Pans and zooms the time range that is in view.
import { byId, clamp } from "./dom.js";
import { changed, state } from "./state.js";
import { trace } from "./trace.js";

const LEAST_SPAN_NS = 10;
const GLIDE_MS = 220;

/** The view that the current animation will end at, or null if there is no animation. */
let glide = /** @type {{from: number, span: number} | null} */ (null);

/** Returns the view that shows the whole run, with a margin. */
export function wholeView() {
    const margin = (trace.to - trace.from) / 200;
    return { from: trace.from - margin, span: trace.to - trace.from + 2 * margin };
}

/** @param {number} span */
const allowedSpan = (span) => clamp(span, LEAST_SPAN_NS, wholeView().span);

/** @param {number} from @param {number} span */
function allowedView(from, span) {
    const whole = wholeView();
    const allowed = allowedSpan(span);
    return {
        from: clamp(from + (span - allowed) / 2, whole.from, whole.from + whole.span - allowed),
        span: allowed,
    };
}

/** @param {number} from @param {number} span */
export function setView(from, span) {
    glide = null;
    Object.assign(state, allowedView(from, span));
    changed("view");
}

/** Like setView, but animated. @param {number} from @param {number} span */
export function glideTo(from, span) {
    if (matchMedia("(prefers-reduced-motion)").matches) {
        setView(from, span);
        return;
    }
    const [old, goal, began] = [{ ...state }, allowedView(from, span), performance.now()];
    const step = () => {
        const left = (1 - Math.min(1, (performance.now() - began) / GLIDE_MS)) ** 2;
        if (glide !== goal) {
            return;
        }
        // The span is interpolated on a log scale, so that the zoom looks even. The start covers
        // the same fraction of its way to the goal as the span has, which keeps one point still.
        state.span = goal.span * (old.span / goal.span) ** left;
        const share = Math.abs(old.span / goal.span - 1) < 0.01 ? left
            : (state.span - goal.span) / (old.span - goal.span);
        state.from = goal.from + (old.from - goal.from) * share;
        changed("view");
        if (left) {
            requestAnimationFrame(step);
        } else {
            glide = null;
        }
    };
    glide = goal;
    step();
}

/** Like glideTo, as one move for Back to undo. @param {number} from @param {number} span */
export function jumpTo(from, span) {
    glideTo(from, span);
    changed("jump");
}

/** Returns the view as it will be when any animation has ended. */
export const restingView = () => glide ?? state;

/**
 * @param {number} factor Multiplies the span.
 * @param {number} fixed The point that stays still, from 0 at the left to 1 at the right.
 */
export function zoomBy(factor, fixed = 0.5, move = setView) {
    const { from, span } = restingView();
    const next = allowedSpan(span * factor);
    move(from + (span - next) * fixed, next);
}

/** @param {number} share The distance, as a fraction of the span. */
export function panBy(share, move = setView) {
    const { from, span } = restingView();
    move(from + span * share, span);
}

export const showAll = () => jumpTo(wholeView().from, wholeView().span);

export const plotWidth = () => byId("plot").clientWidth || 1;

/** @param {number} x In the plot's CSS pixels. */
export const timeAt = (x) => state.from + x / plotWidth() * state.span;
