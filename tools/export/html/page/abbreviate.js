// Fits names into a column so that they can be told apart. Kernels often differ in
// only one template argument or tile size, far into a long name. Cutting off the end would hide it,
// so words before it are left out instead.

/** A word, with the punctuation after it. */
const NAME_WORD = /[\p{L}\p{N}]{1,24}[^\p{L}\p{N}]*|[^\p{L}\p{N}]+/gu;

/** @typedef {Map<string, WordTree>} WordTree The words that follow some words in any name. */

/**
 * For each word of each name, returns whether the name parts from another name at that word.
 * @param {string[][]} names
 */
function tellingWords(names) {
    const root = /** @type {WordTree} */ (new Map());
    const paths = names.map((words) => {
        let next = root;
        return [...words, ""].map((word) => {
            const fork = next;
            fork.set(word, next = fork.get(word) ?? new Map());
            return fork;
        });
    });
    return paths.map((forks) => forks.slice(0, -1).map((fork, at) => !at || fork.size > 1));
}

/**
 * Leaves out words, from right to left, until the last telling word fits. The browser cuts off the
 * rest. A telling word goes last, and only if no other name has all the words that stay.
 * @param {string[]} words @param {boolean[]} isTelling @param {string[][]} names
 * @param {(text: string) => boolean} fits
 */
function abbreviated(words, isTelling, names, fits) {
    const end = isTelling.lastIndexOf(true) + 1;
    const [kept, rest] = [words.slice(0, end), words.slice(end).join("")];
    const text = () => kept.join("").replace(/…+/g, "…");
    const isTooLong = () => !fits(text() + (rest && "…"));
    for (let at = end - 2; at > 0 && isTooLong(); at--) {
        kept[at] = isTelling[at] ? kept[at] : "…";
    }
    for (let at = end - 2; at > 0 && isTooLong(); at--) {
        const staying = kept.filter((word, other) => other !== at && word !== "…");
        if (kept[at] !== "…" &&
            !names.some((name) => name !== words && staying.every((word) => name.includes(word)))) {
            kept[at] = "…";
        }
    }
    return text() + rest;
}

/**
 * Keeps the names in a column abbreviated to its width, until it leaves the page.
 * @param {Element[]} cells Each has a swatch and then its name. There must be at least one.
 */
export function abbreviateNames(cells) {
    const texts = cells.map((cell) => /** @type {Text} */ (cell.lastChild));
    const names = texts.map(({ data }) => data.match(NAME_WORD) ?? []);
    const telling = tellingWords(names);
    const context = /** @type {CanvasRenderingContext2D} */ (
        document.createElement("canvas").getContext("2d"));
    const observer = new ResizeObserver(([{ target, contentRect }]) => {
        if (!target.isConnected) {
            observer.disconnect();
            return;
        }
        const { fontSize, fontFamily } = getComputedStyle(target);
        context.font = `${fontSize} ${fontFamily}`;
        // Two characters are left for the swatch, and for digits, which are wider in a table.
        const room = contentRect.width - 2 * parseFloat(fontSize);
        texts.forEach((text, at) => (text.data = abbreviated(names[at], telling[at], names,
            (shown) => context.measureText(shown).width <= room)));
    });
    observer.observe(cells[0]);
}
