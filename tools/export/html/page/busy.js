// Works out when a GPU had work on any of its streams.
import { BUSY_ROLES, countOf, firstAtLeast, trace } from "./trace.js";

export class Busy {
    /** @param {import("./trace.js").Track[]} tracks One GPU's tracks in one process. */
    constructor(tracks) {
        const lanes =
            tracks.flatMap((track) => (BUSY_ROLES.includes(track.role) ? track.lanes : []));
        this.breaks = tracks[0].process.breaks;
        const inferred = countOf(tracks, "inferred");
        /** What goes before a figure if some work has no time, or has an estimated one. */
        this.mark = countOf(tracks, "untimed") > inferred ? "≥ " : inferred ? "~" : "";
        if (lanes.length === 1) {
            const [{ first, last }] = lanes;
            this.starts = trace.start.subarray(first, last);
            this.ends = trace.end.subarray(first, last);
            this.before = trace.before.subarray(first, last);
            return;
        }
        const count = lanes.reduce((sum, lane) => sum + lane.last - lane.first, 0);
        [this.starts, this.ends] = [trace.start, trace.end].map((column) => {
            const times = new Float64Array(count);
            let at = 0;
            for (const { first, last } of lanes) {
                times.set(column.subarray(first, last), at);
                at += last - first;
            }
            return times.sort();
        });
        // The starts and ends were sorted separately. Pairing the nth start with the nth end gives
        // intervals that cover the same time as the real spans. The loop trims each interval's
        // overlap with the previous one, and sums the busy time that comes before each.
        this.before = new Float64Array(count);
        for (let at = 1; at < count; at++) {
            this.starts[at] = Math.max(this.starts[at], this.ends[at - 1]);
            this.before[at] = this.before[at - 1] + (this.ends[at - 1] - this.starts[at - 1]);
        }
    }

    /**
     * Says how much of the recorded time in a period the GPU was busy.
     * @param {number} from @param {number} span
     */
    describe(from, span) {
        const { breaks } = this;
        let [busy, recorded] = [0, 0];
        for (let at = 0; at <= breaks.length; at += 2) {
            const start = Math.max(from, breaks[at - 1] ?? from);
            const length = Math.min(from + span, breaks[at] ?? Infinity) - start;
            if (length > 0) {
                busy += length * this.shares(start, length, 1)[0];
                recorded += length;
            }
        }
        const percent = (100 * busy / recorded).toFixed(0);
        return recorded ? `${this.mark}${percent}% busy` : "not recorded";
    }

    /**
     * Divides time into `count` steps of `step` ns, beginning at `from`. Returns the fraction of
     * each step in which the GPU was busy.
     * @param {number} from @param {number} step @param {number} count
     */
    shares(from, step, count) {
        const { starts, ends, before } = this;
        const shares = new Float64Array(count);
        for (let edge = 0, begun = 0, earlier = 0; edge <= count; edge++) {
            const time = from + edge * step;
            begun = firstAtLeast(starts, begun, starts.length, time);
            const at = begun - 1;
            const busy = at < 0 ? 0 : before[at] + (Math.min(time, ends[at]) - starts[at]);
            if (edge) {
                shares[edge - 1] = (busy - earlier) / step;
            }
            earlier = busy;
        }
        return shares;
    }
}
