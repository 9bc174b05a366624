// The tooltip that follows the pointer.
import { caveatsOf, factsOf, headingOf, linkTerm, linkText } from "./describe.js";
import { byId, clamp, factList } from "./dom.js";
import { shortName } from "./names.js";
import { linkedTo, NO_EVENT, typeOf } from "./trace.js";

const POINTER_GAP = 14;
const MOST_TIP_CHARACTERS = 200;

/**
 * The event that the tooltip describes, or NO_EVENT. The content is rebuilt only when this changes,
 * because finding an event's links is too slow to do on every pointer move.
 */
let tipEvent = NO_EVENT;

/** @param {string} text */
export const clipped = (text) =>
    (text.length > MOST_TIP_CHARACTERS ? `${text.slice(0, MOST_TIP_CHARACTERS)}…` : text);

/** @param {MouseEvent} pointer */
function placeTip({ clientX: x, clientY: y }) {
    const tip = byId("tooltip");
    tip.hidden = false;
    const { offsetWidth: width, offsetHeight: height } = tip;
    const top = y + POINTER_GAP + height > innerHeight ? y - POINTER_GAP - height : y + POINTER_GAP;
    tip.style.translate =
        `${clamp(x + POINTER_GAP, 8, innerWidth - width - 8)}px ${Math.max(0, top)}px`;
}

/** @param {MouseEvent} pointer @param {Node[]} content */
export function showTip(pointer, ...content) {
    tipEvent = NO_EVENT;
    byId("tooltip").replaceChildren(...content);
    placeTip(pointer);
}

/** @param {MouseEvent} pointer @param {number} event */
export function showEventTip(pointer, event) {
    if (event !== tipEvent) {
        const [type, linked] = [typeOf(event), linkedTo(event)];
        const facts = factsOf(event, linked);
        if (linked.length) {
            const more = linked.length > 1 ? `, and ${linked.length - 1} more` : "";
            facts.push([linkTerm(event), clipped(linkText(linked[0])) + more]);
        }
        byId("tooltip").replaceChildren(headingOf(type, clipped(shortName(type))), factList(facts),
            ...caveatsOf(type));
        tipEvent = event;
    }
    placeTip(pointer);
}

export function hideTip() {
    byId("tooltip").hidden = true;
}
