// Helpers that create elements and prepare canvases. A string only ever becomes a text node and is
// never parsed as HTML, so names from a trace are safe to show.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const canvasById = (id) => /** @type {HTMLCanvasElement} */ (byId(id));

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
}

/** @param {HTMLElement} parent @param {Node[]} children May be too many to pass as arguments. */
export function refill(parent, children) {
    const fragment = new DocumentFragment();
    children.forEach((child) => fragment.append(child));
    parent.replaceChildren(fragment);
}

/** @param {string} text @param {() => void} onclick */
export const linkButton = (text, onclick) =>
    element("button", { className: "plain link", onclick }, text);

/** @param {string} color */
export function swatch(color) {
    const made = element("span", { className: "swatch" });
    made.style.background = color;
    return made;
}

/** @param {[string, Node | string][]} facts */
export const factList = (facts) => element("dl", {},
    ...facts.flatMap(([term, value]) => [element("dt", {}, term), element("dd", {}, value)]));

/**
 * Clears a canvas and sizes it to the screen's pixels. The returned context draws in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function freshContext(canvas) {
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map(
        (size) => Math.max(1, Math.round(size * devicePixelRatio)));
    if (canvas.width !== width || canvas.height !== height) {
        Object.assign(canvas, { width, height });
    }
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, canvas.clientWidth + 1, canvas.clientHeight + 1);
    context.textBaseline = "middle";
    context.textRendering = "optimizeSpeed"; // no ligatures
    return context;
}

/** @param {HTMLElement} target @param {MouseEvent} event */
export function placeIn(target, event) {
    const { left, top } = target.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
}

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/**
 * Calls `move` as a pressed pointer moves, and `release` when it is let go.
 * @param {PointerEvent} press @param {(event: PointerEvent) => void} move
 * @param {(event: PointerEvent) => void} [release]
 */
export function followDrag(press, move, release) {
    const target = /** @type {HTMLElement} */ (press.currentTarget);
    const stop = new AbortController();
    /** @param {"pointermove"|"lostpointercapture"} name @param {typeof move} listener */
    const listen = (name, listener) => target.addEventListener(name,
        (event) => event.pointerId === press.pointerId && listener(event), { signal: stop.signal });
    target.setPointerCapture(press.pointerId);
    listen("pointermove", move);
    listen("lostpointercapture", (event) => {
        stop.abort();
        release?.(event);
    });
}
