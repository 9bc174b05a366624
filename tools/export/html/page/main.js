// Reads the trace and starts each part of the page.
import { startAddress } from "./address.js";
import { readTrace } from "./decode.js";
import { byId } from "./dom.js";
import { startFrame } from "./frame.js";
import { startInspector } from "./inspector.js";
import { startKeys } from "./keys.js";
import { startOverview } from "./overview.js";
import { startPanel } from "./panel.js";
import { startPlot } from "./plot.js";
import { startPointer } from "./pointer.js";
import { startRows } from "./rows.js";
import { startRuler } from "./ruler.js";
import { startScopeBar } from "./scopebar.js";
import { startSearch } from "./search.js";
import { changed } from "./state.js";
import { startTheme } from "./theme.js";

try {
    startTheme();
    await readTrace((share) => {
        byId("status").textContent = `Reading the trace… ${Math.round(100 * share)}%`;
    });
    for (const start of [startRows, startFrame, startPlot, startRuler, startOverview, startPointer,
        startKeys, startSearch, startPanel, startScopeBar, startInspector, startAddress]) {
        start();
    }
    changed("size");
    requestAnimationFrame(() => (document.body.dataset.state = "ready"));
} catch (error) {
    document.body.dataset.state = "failed";
    byId("status").textContent =
        `This file cannot be shown: ${error instanceof Error ? error.message : error}.`;
}
