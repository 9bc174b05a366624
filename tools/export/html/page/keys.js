// Handles the keyboard shortcuts, and the toolbar buttons that do the same things.
import { byId, inputById } from "./dom.js";
import { showNotice } from "./notice.js";
import { zoomCentre } from "./pointer.js";
import { search, stepToMatch } from "./search.js";
import { clearSelection, followLink, stepInLane, zoomToSelection } from "./selection.js";
import { switchTheme } from "./theme.js";
import { glideTo, panBy, showAll, zoomBy } from "./view.js";

const zoomIn = () => zoomBy(1 / 2, zoomCentre.share, glideTo);
const zoomOut = () => zoomBy(2, zoomCentre.share, glideTo);
const panLeft = () => panBy(-1 / 5, glideTo);
const panRight = () => panBy(1 / 5, glideTo);
const helpDialog = () => /** @type {HTMLDialogElement} */ (byId("help"));
const showHelp = () => helpDialog().showModal();
const stepOn = (/** @type {KeyboardEvent} */ event) => stepToMatch(event.shiftKey ? -1 : 1);

function letGo() {
    clearSelection();
    search("");
    showNotice("");
    byId("plot").focus();
}

/** @returns {Record<string, (event: KeyboardEvent) => unknown>} */
const keyActions = () => ({
    w: zoomIn, "+": zoomIn, "=": zoomIn, s: zoomOut, "-": zoomOut,
    a: panLeft, arrowleft: panLeft, d: panRight, arrowright: panRight,
    arrowup: () => byId("rows").scrollBy(0, -54),
    arrowdown: () => byId("rows").scrollBy(0, 54),
    0: showAll, home: showAll,
    f: zoomToSelection,
    l: followLink,
    "[": () => stepInLane(-1),
    "]": () => stepInLane(1),
    "/": () => inputById("search").select(),
    n: stepOn, enter: stepOn,
    escape: letGo, t: switchTheme, "?": showHelp,
});

/** @param {KeyboardEvent} event */
function pressKey(event) {
    const key = event.key.toLowerCase();
    const target = /** @type {Element} */ (event.target);
    const isTyping = target.id === "search" && key !== "escape";
    const scrollsPanel = /^(arrow|home)/.test(key) && byId("panel").contains(target);
    const pressesControl = key === "enter" && target !== document.body && target.id !== "plot";
    // A key with Meta, Ctrl or Alt held is left to the browser. Ctrl and Alt together are the
    // exception: browsers report AltGr that way, and some keyboards need AltGr for [ and ].
    const isBrowsers = event.metaKey || event.ctrlKey !== event.altKey;
    const action = keyActions()[key];
    if (action && !isTyping && !scrollsPanel && !pressesControl && !isBrowsers &&
        !helpDialog().open) {
        event.preventDefault();
        action(event);
    }
}

export function startKeys() {
    document.onkeydown = pressKey;
    byId("zoom-in").onclick = zoomIn;
    byId("zoom-out").onclick = zoomOut;
    byId("zoom-all").onclick = showAll;
    byId("ask").onclick = showHelp;
}
