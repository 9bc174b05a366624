// Switches between the light and dark themes. The page follows the system's setting until the user
// switches.
import { byId } from "./dom.js";
import { changed } from "./state.js";

/** The current values of the style sheet's variables, for drawing on canvases. */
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
