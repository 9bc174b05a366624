// Light or dark: the system's choice, until the user makes another.
import { byId } from "./dom.js";
import { changed } from "./state.js";

/** The style sheet's values, for canvases. */
export const theme = {
    back: "", raised: "", line: "", grid: "", text: "", faint: "", accent: "", wash: "", busy: "",
    memory: "", sans: "",
};

/** @param {boolean} isDark */
function setTheme(isDark) {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    const style = getComputedStyle(document.documentElement);
    for (const name of /** @type {(keyof typeof theme)[]} */ (Object.keys(theme))) {
        theme[name] = style.getPropertyValue(`--${name}`).trim();
    }
    changed("theme");
}

export const switchTheme = () => setTheme(document.documentElement.dataset.theme !== "dark");

export function startTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)");
    system.onchange = () => setTheme(system.matches);
    byId("theme").onclick = switchTheme;
    setTheme(system.matches);
}
