// The Flame graph tab: GPU time by stack, with callers above the functions that they call. The
// graph is zoomed to the frame that the search names, so a link can lead to a frame.
import { cssColorOf, levelColor } from "./colors.js";
import { element, factList, linkButton, refill } from "./dom.js";
import { formatCount } from "./format.js";
import { boxName } from "./names.js";
import { levelsOf, lineLabel } from "./places.js";
import { PATH_FIELD, pathQuery, testFor } from "./query.js";
import { emptyAdvice, scopeWords } from "./scope.js";
import { search } from "./search.js";
import { select } from "./selection.js";
import { changed, state } from "./state.js";
import { cellsIn, divisionTest, entryOf, placeNotes, Tally, tallyFacts } from "./tally.js";
import { hideTip, showTip } from "./tooltip.js";
import { NO_EVENT, trace } from "./trace.js";

/**
 * @typedef {object} Flame One frame of the graph.
 * @property {import("./places.js").Level} level
 * @property {string} color
 * @property {Flame | null} parent
 * @property {Map<string, Flame>} children
 * @property {Tally} tally
 */

const LEAST_FLAME_PIXELS = 3;
const LEAST_LABELLED_PIXELS = 24;
const TIME_PIXELS = 80;
const CHARACTER_PIXELS = 7;
const FLAME_HEIGHT = 19;
const FLAME_MARGINS = 28;

let lastFlames = /** @type {{cells: object, libraryFrames: boolean, root: Flame} | null} */ (null);

/**
 * @param {Flame | null} parent @param {Flame["level"]} level @param {string} color
 * @returns {Flame}
 */
function flameIn(parent, level, color = levelColor(level)) {
    const flame = parent?.children.get(level.text) ??
        { level, color, parent, children: new Map(), tally: new Tally() };
    parent?.children.set(level.text, flame);
    return flame;
}

function rootFlame() {
    const [cells, { libraryFrames }] = [cellsIn(state.scope), state];
    if (lastFlames?.cells === cells && lastFlames.libraryFrames === libraryFrames) {
        return lastFlames.root;
    }
    const text = `All GPU work${scopeWords(state.scope)}`;
    const root = flameIn(null, { text, kind: "library" });
    const paths = /** @type {Map<object, Flame[]>} */ (new Map());
    const isDivided = divisionTest((place) => pathQuery(levelsOf(place)));
    for (const cell of cells) {
        const path = entryOf(paths, cell.place, () =>
            lineageOf(levelsOf(cell.place).reduce((flame, level) => flameIn(flame, level), root)));
        const type = trace.types[cell.type];
        const leaf = flameIn(path[path.length - 1], { text: boxName(type), kind: "work" },
            cssColorOf(type));
        [...path, leaf].forEach(
            (flame) => flame.tally.addCell(cell, flame !== root && isDivided(cell)));
    }
    lastFlames = { cells, libraryFrames, root };
    return root;
}

/** Returns a frame and those above it, outermost first. @param {Flame} flame @returns {Flame[]} */
const lineageOf = (flame) => [...(flame.parent ? lineageOf(flame.parent) : []), flame];

/** Returns the query that finds a frame's work. @param {Flame} flame */
export const pathTo = (flame) => pathQuery(lineageOf(flame).slice(1).map(({ level }) => level));

/**
 * Returns the deepest frame on the path that the search names, or else the root.
 * @returns {Flame}
 */
export function zoomedFlame(flame = rootFlame()) {
    const path = pathTo(flame);
    const callee = [...flame.children.values()].find(
        ({ level }) => `${state.query};`.startsWith(`${path}${level.text};`));
    return callee ? zoomedFlame(callee) : flame;
}

/** @param {Flame} flame */
function flameButton(flame, id = "") {
    const { level, color, tally } = flame;
    const button = element("button", {
        id, className: `plain ${level.kind}`, tabIndex: id ? 0 : -1,
        ariaLabel: `${level.text}, ${tally.all.timeText()}`,
        onclick: () => {
            hideTip();
            select(NO_EVENT);
            search(flame.parent ? pathTo(flame) : "");
        },
        onpointermove: (pointer) => showTip(pointer, element("h2", {}, level.text.slice(0, 300)),
            factList(tallyFacts(tally, lineageOf(flame)[0].tally.all.ns))),
        onpointerleave: hideTip,
    });
    button.style.backgroundColor = color;
    return button;
}

/**
 * Moves the focus with the arrow keys: to a frame's caller, its largest callee or its neighbours.
 * @param {KeyboardEvent} event @param {HTMLElement[][]} rows The buttons at each depth, in order.
 */
function moveFocus(event, rows) {
    const from = /** @type {HTMLElement} */ (event.target);
    const depth = rows.findIndex((row) => row.includes(from));
    const at = rows[depth].indexOf(from);
    const x = from.offsetLeft + 1;
    const to = /** @type {Record<string, HTMLElement | undefined>} */ ({
        ArrowLeft: rows[depth][at - 1],
        ArrowRight: rows[depth][at + 1],
        ArrowUp: rows[depth - 1]?.filter(({ offsetLeft }) => offsetLeft <= x).at(-1),
        ArrowDown: rows[depth + 1]?.find(({ offsetLeft }) => Math.abs(offsetLeft - x) <= 2),
    })[event.key];
    if (to) {
        event.preventDefault();
        to.focus();
    }
}

/** @param {Flame} zoomed @param {number} pixels The graph's width. */
function flameGraph(zoomed, pixels) {
    const test = state.query && !zoomed.parent ? testFor(state.query) : null;
    const rows = /** @type {HTMLElement[][]} */ ([]);
    /** @param {Flame} flame @param {number} depth @param {number} left @param {number} share */
    const add = (flame, depth, left, share) => {
        const { level, tally } = flame;
        const button = flameButton(flame, flame === zoomed ? "zoomed" : "");
        Object.assign(button.style, { top: `${depth * FLAME_HEIGHT}px`, left: `${100 * left}%`,
            width: `${100 * share}%` });
        if (share * pixels >= LEAST_LABELLED_PIXELS) {
            button.append(element("span", {}, lineLabel(level.text)));
        }
        if (share * pixels >= lineLabel(level.text).length * CHARACTER_PIXELS + TIME_PIXELS) {
            button.append(element("small", {}, tally.all.timeText()));
        }
        button.classList.toggle("dim", Boolean(test) &&
            !tally.cells.some(({ place, type }) => test?.(place.code, type)));
        (rows[depth] ??= []).push(button);
    };
    const others = /** @type {HTMLElement[]} */ ([]);
    /** @param {Flame} flame @param {number} depth @param {number} left */
    const addCallees = (flame, depth, left) => {
        const end = left + flame.tally.all.ns / zoomed.tally.all.ns;
        const callees = [...flame.children.values()]
            .sort((a, b) => b.tally.all.ns - a.tally.all.ns);
        for (const [at, callee] of callees.entries()) {
            const share = callee.tally.all.ns / zoomed.tally.all.ns;
            if (!(share * pixels >= LEAST_FLAME_PIXELS)) {
                const rest = element("div", { className: "rest",
                    title: `${formatCount(callees.length - at)} more, too narrow to draw` });
                Object.assign(rest.style, { top: `${depth * FLAME_HEIGHT}px`,
                    left: `${100 * left}%`, width: `${100 * (end - left)}%` });
                others.push(rest);
                return;
            }
            add(callee, depth, left, share);
            addCallees(callee, depth + 1, left);
            left += share;
        }
    };
    lineageOf(zoomed).forEach((flame, depth) => add(flame, depth, 0, 1));
    addCallees(zoomed, rows.length, 0);
    const graph = element("div", { className: "flames", role: "group",
        ariaLabel: "GPU time by stack", onkeydown: (event) => moveFocus(event, rows) });
    graph.style.height = `${(rows.length + Number(others.length > 0)) * FLAME_HEIGHT}px`;
    refill(graph, [...rows.flat(), ...others]);
    return graph;
}

/** @param {boolean} isOn */
export function showLibraryFrames(isOn) {
    if (isOn !== state.libraryFrames) {
        state.libraryFrames = isOn;
        // A path names the frames that are shown, so it holds for only one of the two graphs.
        search(state.query.startsWith(PATH_FIELD) ? "" : state.query);
        changed("tables");
    }
}

/** @param {Flame} zoomed */
function flameControls(zoomed) {
    const box = document.createElement("input");
    Object.assign(box, { id: "library-frames", type: "checkbox", checked: state.libraryFrames });
    box.onchange = () => showLibraryFrames(box.checked);
    const label = element("label", {}, box, " Library frames");
    const hint = zoomed.parent ? linkButton("Zoom out", () => search(""))
        : "Click a frame to zoom in and find its work.";
    return element("div", { className: "controls" }, hint, label);
}

/** @param {HTMLElement} sheet */
export function showFlames(sheet) {
    const focused = sheet.contains(document.activeElement) && document.activeElement;
    const [root, zoomed] = [rootFlame(), zoomedFlame()];
    const { ns, ops } = root.tally.all;
    const nothing = ops ? "No GPU work here has a time. Record with --timing=all."
        : `There is no GPU work here. ${emptyAdvice()}`;
    sheet.replaceChildren(
        ...(ns ? [flameControls(zoomed), flameGraph(zoomed, sheet.clientWidth - FLAME_MARGINS)]
            : [element("p", { className: "faint" }, nothing)]),
        ...placeNotes(root.tally.cells));
    if (focused) {
        document.getElementById(focused.id || "zoomed")?.focus();
    }
}
