// Chooses each event's colour, as 0xRRGGBB. All are light enough for dark text, in both themes.
import { boxName, wholeName } from "./names.js";

/** @typedef {import("./trace.js").Type} Type */

// Kernels keep to cool colours, so that copies and communication stand out in warm ones.
const KERNEL_COLORS = [0x6aa5ff, 0x4fd1a5, 0x5cc8ec, 0x9b9cff, 0x8fd672, 0x45c4c9, 0xb99af7,
    0x8dbcf5, 0x6fcf88, 0x84a0f0, 0x7fdcd2];
const RANGE_COLORS = [0x7c9fe0, 0x6fbfa6, 0xd9ab62, 0xb48fdc, 0xdd8f9f, 0x68b4d1, 0xa3bb68,
    0xdb9672];
const CALL_COLORS = { launch: 0x6aa5ff, copy: 0xf58fb8, memory: 0xb99af7, sync: 0xf5c451 };
const COPY_COLORS = /** @type {[RegExp, number][]} */ ([
    [/Host-to-(Device|Array)/, 0xf58fb8], [/(Device|Array)-to-Host/, 0xf5c451],
    [/Peer/, 0xff8f70], [/memcpy/, 0xe0a878],
]);
// In the flame graph the user's own lines are warm, so that they stand out from the kernels.
const LINE_COLORS = [0xf7c873, 0xf5b36b, 0xf2d58a, 0xf7a981, 0xeec08f];
const OPERATOR_COLOR = 0xd5c3f2;
const STEP_COLOR = 0x7fc8b0;
const PLAIN_COLOR = 0xa9b3c2;
const FAILURE_COLOR = 0xff6b6b;
const COLLECTIVE_COLOR = 0xff9f45;

/** @param {number[]} colors @param {string} text */
function colorByText(colors, text) {
    let hash = 0x811c9dc5;
    for (let at = 0; at < text.length; at++) {
        hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
    }
    return colors[(hash >>> 0) % colors.length];
}

/** @param {Type} type */
export function colorOf(type) {
    switch (type.kind) {
    case "call":
        return type.failed ? FAILURE_COLOR : type.purpose ? CALL_COLORS[type.purpose] : PLAIN_COLOR;
    case "kernel":
        return /^[nr]ccl/.test(boxName(type)) ? COLLECTIVE_COLOR
            : colorByText(KERNEL_COLORS, boxName(type));
    case "graph":
        return KERNEL_COLORS[1];
    case "step":
        return type.phase === "steady" ? STEP_COLOR : PLAIN_COLOR;
    case "range":
    case "mark":
        // Digits are left out of the hash, so that "step 1" and "step 2" get the same colour.
        return type.color ?? colorByText(RANGE_COLORS, boxName(type).replace(/\d+/g, ""));
    default:
        return COPY_COLORS.find(([pattern]) => pattern.test(wholeName(type)))?.[1] ?? PLAIN_COLOR;
    }
}

/** @param {number} color */
const cssColor = (color) => `#${color.toString(16).padStart(6, "0")}`;

/** @param {Type} type */
export const cssColorOf = (type) => cssColor(colorOf(type));

/**
 * Returns the colour of a frame in the flame graph, or "" for one that the theme colours.
 * @param {import("./places.js").Level} level
 */
export const levelColor = ({ kind, text }) => (kind === "own"
    ? cssColor(colorByText(LINE_COLORS, text))
    : kind === "operator" || kind === "node" ? cssColor(OPERATOR_COLOR) : "");
