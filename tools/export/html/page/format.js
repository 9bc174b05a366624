// Formats counts, times and sizes for display.

const GROUPED = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const THIN_SPACE = "\u202f";

/** @param {number} count */
export const formatCount = (count) => GROUPED.format(count);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} value @param {string[]} units Each is 1,000 times the one before. */
function scaled(value, units) {
    let unit = 0;
    for (; Math.abs(value) >= 999.95 && unit < units.length - 1; unit++) {
        value /= 1000;
    }
    const size = Math.abs(value);
    const places = size < 9.9995 ? 3 : size < 99.995 ? 2 : 1;
    return `${unit ? value.toFixed(places) : formatCount(value)} ${units[unit]}`;
}

/** @param {number} ns */
export const formatDuration = (ns) => scaled(ns, ["ns", "µs", "ms", "s"]);

/**
 * Formats a size in decimal units (1 KB is 1,000 bytes), as the reports do.
 * @param {number} bytes
 */
export const formatBytes = (bytes) => scaled(bytes, ["B", "KB", "MB", "GB", "TB"]);

/** @param {number} bytesASecond */
export const formatRate = (bytesASecond) => `${formatBytes(bytesASecond)}/s`;

/** @param {number} aSecond @param {string} unit FLOP or OP. */
export const formatOperations = (aSecond, unit) =>
    scaled(aSecond, ["", "K", "M", "G", "T", "P"].map((prefix) => `${prefix}${unit}/s`));

/** Removes trailing zeros, for the round numbers on an axis. @param {string} text */
export const withoutZeros = (text) => text.replace(/(\.\d*[1-9])0+ |\.0+ /, "$1 ");

/** @param {number} ns */
export const exactDuration = (ns) => `${formatCount(ns)} ns`;

/** @param {number} bytes */
export const exactBytes = (bytes) => counted(bytes, "byte");

/**
 * Formats a time in seconds, with enough decimals to tell apart times that are `step` ns apart.
 * @param {number} ns @param {number} step
 */
export function formatTime(ns, step = 1) {
    const digits = String(Math.abs(Math.round(ns))).padStart(10, "0");
    const places = Math.max(0, 9 - Math.floor(Math.log10(step) + 1e-9));
    const decimals = digits.slice(-9).slice(0, places).replace(/\d{3}(?=\d)/g, `$&${THIN_SPACE}`);
    return `${ns < 0 ? "−" : ""}${digits.slice(0, -9)}${decimals && "."}${decimals} s`;
}

/**
 * Returns the smallest of 1, 2, 5, 10, 20 and so on that is at least `least`.
 * @param {number} least
 */
export function roundStep(least) {
    const power = 10 ** Math.floor(Math.log10(Math.max(1, least)));
    return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * Writes the durations in a sentence from the tool, such as 312.20us, as the page does.
 * @param {string} text
 */
export const withPageDurations = (text) => text.replace(
    /(?<![\w.])(?=[\d.]{6,7}[um]?s\b)(\d+\.\d+)([um]?)s/g,
    (_, figure, prefix) => formatDuration(figure * (prefix === "u" ? 1e3 : prefix ? 1e6 : 1e9)));

/** Makes a sentence of a note from the tool. A path keeps its case. @param {string} note */
export const formatAdvice = (note) =>
    note && `${note.replace(/^(some|places) /, (word) => word[0].toUpperCase() + word.slice(1))}.`;
