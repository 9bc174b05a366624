// Renders each lane as one line of pixels, which the plot stretches to the lane's height. Where
// many events fall in one pixel, their total time comes from the running sums in trace.before. So
// the cost of drawing depends on the number of pixels, and not on the number of events.
import { colorOf } from "./colors.js";
import { firstLit, lighting } from "./lighting.js";
import { state } from "./state.js";
import { firstAtLeast, NO_EVENT, trace } from "./trace.js";

const FAINTEST = 0.4;
const RANGE_STRENGTH = 0.5;
/** The strength of the events that are not lit, by what lights the others. */
const UNLIT_STRENGTHS = { search: 0.16, part: 0.24, nothing: 1 };

/**
 * Caches each type's colour as a pixel, 0xAABBGGRR, which is ImageData's layout on a little-endian
 * machine. 0 means not yet computed.
 */
let typePixels = new Uint32Array();

/** @param {number} event @param {number} strength */
function pixelOf(event, strength) {
    const index = trace.type[event];
    if (!typePixels[index]) {
        const type = trace.types[index];
        const color = colorOf(type);
        const alpha = 255 * (type.kind === "range" || type.kind === "step" ? RANGE_STRENGTH : 1);
        typePixels[index] = alpha << 24 | (color & 255) << 16 | color & 0xff00 | color >> 16;
    }
    const pixel = typePixels[index];
    return ((pixel >>> 24) * strength << 24 | pixel & 0xffffff) >>> 0;
}

/**
 * Returns one pixel for the events from `first` up to `last`. It has the colour of the first event
 * that is lit, or else of the event that is running when half of the events' total duration has
 * passed.
 * @param {number} first @param {number} last @param {number} step Nanoseconds per pixel.
 */
function pixelOfMany(first, last, step) {
    const { start, end, before } = trace;
    const [lit, light] = [firstLit(first, last), lighting()];
    if (lit !== NO_EVENT && light === "search") {
        return pixelOf(lit, 1);
    }
    const busy = before[last - 1] - before[first] + (end[last - 1] - start[last - 1]);
    const middle = firstAtLeast(before, first + 1, last, before[first] + busy / 2) - 1;
    const strength = busy ? FAINTEST + (1 - FAINTEST) * Math.min(1, busy / step) : 1;
    return lit === NO_EVENT ? pixelOf(middle, strength * UNLIT_STRENGTHS[light])
        : pixelOf(firstLit(middle, middle + 1) === NO_EVENT ? lit : middle, strength);
}

export class Strips {
    constructor() {
        typePixels = new Uint32Array(trace.types.length);
        this.canvas = document.createElement("canvas");
        this.image = new ImageData(1, 1);
        this.pixels = new Uint32Array();
        this.from = 0;
        this.step = 1;
    }

    /** @param {number} width In the screen's pixels. @param {number} lines */
    clear(width, lines) {
        if (this.image.width !== width || this.image.height < lines) {
            Object.assign(this.canvas, { width, height: lines + 8 });
            this.image = new ImageData(width, lines + 8);
            this.pixels = new Uint32Array(this.image.data.buffer);
        }
        this.pixels.fill(0);
        this.step = state.span / width;
        // Align the pixels to fixed times, so that their colours do not flicker as the view pans.
        this.from = Math.round(state.from / this.step) * this.step;
    }

    /**
     * Paints a lane into one line. Where several lanes share a line, the more opaque pixel wins.
     * @param {number} line @param {import("./trace.js").Slice} lane
     * @param {(event: number, left: number, right: number) => void} onBox
     *     Called for each event that has pixels of its own.
     */
    paint(line, lane, onBox) {
        const { start, end } = trace;
        const { from, step, image: { width } } = this;
        const pixels = this.pixels.subarray(line * width, (line + 1) * width);
        let event = firstAtLeast(end, lane.first, lane.last, from);
        while (event < lane.last && start[event] < from + width * step) {
            const left = Math.max(0, Math.floor((start[event] - from) / step));
            let [next, right] = [event + 1, left + 1];
            if (end[event] - start[event] >= step) {
                right = Math.min(width + 1, Math.floor((end[event] - from) / step));
                right -= right - left > 3 ? 1 : 0;
                onBox(event, left, right);
            } else if (end[event] === start[event]) {
                next = firstAtLeast(start, next, lane.last, from + right * step);
                right += Math.round(devicePixelRatio);
            } else {
                next = firstAtLeast(start, next, lane.last, from + right * step);
            }
            if (next > event + 1 && end[next - 1] - start[next - 1] >= step) {
                next--;
            }
            const pixel = pixelOfMany(event, next, step);
            for (let x = left; x < right && x < width; x++) {
                if (pixel >>> 24 > pixels[x] >>> 24) {
                    pixels[x] = pixel;
                }
            }
            event = next;
        }
    }

    /** Returns a canvas that holds all the lines. */
    finish() {
        this.canvas.getContext("2d")?.putImageData(this.image, 0, 0);
        return this.canvas;
    }
}
