// Reads the text in the search box. docs/timeline.md lists its forms.
import { boxName, rowName, shortName, wholeName } from "./names.js";
import { framesOf, levelsOf, siteOf } from "./places.js";
import { isWork, trace } from "./trace.js";

/**
 * @typedef {import("./trace.js").Place} Place
 * @typedef {import("./trace.js").Type} Type
 * @typedef {(place: Place) => boolean | string} PlaceTest A string is the name that work must have.
 */

export const PATH_FIELD = "stack:";

/** @param {string} site */
export const siteQuery = (site) => `site:"${site}"`;

/** @param {string} text A frame's or an operator's. */
export const frameQuery = (text) => `in:"${text}"`;

/** @param {{text: string}[]} levels A frame of the flame graph, after all those above it. */
export const pathQuery = (levels) => PATH_FIELD + levels.map(({ text }) => `${text};`).join("");

/**
 * Returns a test for one "exact text", or for all of some words. An ellipsis divides words, so that
 * a name can be typed as it is drawn.
 * @param {string} query @returns {(text: string) => boolean}
 */
function textTest(query) {
    const exact = /^"(.*)"$/.exec(query)?.[1];
    const words = query.toLowerCase().split(/\s+|…|\.{3}/);
    return exact !== undefined ? (text) => text === exact : (text) => {
        const lower = text.toLowerCase();
        return words.every((word) => lower.includes(word));
    };
}

/** Returns each form in which the page shows a type's name. @param {Type} type */
const namesOf = (type) => (isWork(type)
    ? [wholeName(type), shortName(type), boxName(type), rowName(type), rowName(type, true)]
    : [wholeName(type), boxName(type)]);

/** Returns the text in which a search looks for words. @param {Type} type */
function wordsOf(type) {
    const name = wholeName(type);
    if (type.kind === "copy") {
        // Other tools write Host-to-Device as HtoD or H2D.
        const [, from, to] = /(\w)\w*-to-(\w)/.exec(name) ?? [];
        return `${name} ${rowName(type)} ${from ? `${from}to${to} ${from}2${to}` : ""}`;
    }
    return type.kind === "kernel" ? `${name} ${shortName(type)}`
        : type.result ? `${name} ${type.result} ${type.failed ? "failed" : ""}` : name;
}

/**
 * @param {string} query It may end in the [CUDA] or [HIP] that tells two rows of a table apart.
 * @returns {(type: Type) => boolean}
 */
function typeTest(query) {
    const [, name = query, vendor] = /^(.+) \[(CUDA|HIP)\]$/.exec(query) ?? [];
    const [test, isExact] = [textTest(name), /^".*"$/.test(name)];
    return (type) => (!vendor || type.vendor === vendor) &&
        (isExact ? namesOf(type).some(test) : test(wordsOf(type)));
}

/** @param {string} field @param {string} rest @returns {PlaceTest} */
function placeTest(field, rest) {
    const test = textTest(rest);
    if (field === "site:") {
        return (place) => test(siteOf(place));
    }
    if (field === "in:") {
        return ({ stack, forward }) =>
            [...framesOf(stack), ...framesOf(forward)].some(({ text }) => test(text));
    }
    const wanted = field + rest.replace(/([^;])$/, "$1;");
    return (place) => {
        const path = pathQuery(levelsOf(place));
        return path.startsWith(wanted) ||
            (wanted.startsWith(path) && wanted.slice(path.length, -1));
    };
}

/**
 * Returns a function that takes an event's place and type, as the trace's columns hold them, and
 * gives 1 if the event matches and 0 if not. Work that may be from either of two places matches if
 * one of them does.
 * @param {string} query @returns {(place: number, type: number) => number}
 */
export function testFor(query) {
    const [, field, rest] = /^(site:|in:|stack:)(?!:)(.*)/.exec(query) ?? [];
    if (!field) {
        const test = typeTest(query);
        const byType = Uint8Array.from(trace.types, (type) => Number(test(type)));
        return (_, type) => byType[type];
    }
    const test = placeTest(field, field === PATH_FIELD ? rest : rest.trim());
    const byPlace = new Map(trace.places.map((place) => [place, test(place)]));
    const byCode = trace.parts.map(
        (parts) => parts.map(({ place }) => byPlace.get(place)).filter(Boolean));
    const isWanted = trace.types.map((type) => field !== PATH_FIELD || isWork(type));
    return (code, type) => Number(byCode[code].length > 0 && isWanted[type] &&
        byCode[code].some((name) => name === true || name === boxName(trace.types[type])));
}
