/** A segment tree: an array of numbers that finds the maximum of any range in logarithmic time. */
export class Peaks {
    /** @param {ArrayLike<number>} values */
    constructor(values) {
        this.size = 2 ** Math.ceil(Math.log2(values.length || 1));
        this.tree = new Float64Array(2 * this.size).fill(-Infinity);
        this.tree.set(values, this.size);
        for (let node = this.size - 1; node > 0; node--) {
            this.tree[node] = Math.max(this.tree[2 * node], this.tree[2 * node + 1]);
        }
    }

    /** @param {number} index @param {number} value */
    set(index, value) {
        this.tree[this.size + index] = value;
        for (let node = (this.size + index) >> 1; node > 0; node >>= 1) {
            this.tree[node] = Math.max(this.tree[2 * node], this.tree[2 * node + 1]);
        }
    }

    /** @param {number} first @param {number} last One past the end. */
    highest(first, last) {
        let most = -Infinity;
        for (first += this.size, last += this.size; first < last; first >>= 1, last >>= 1) {
            most = first & 1 ? Math.max(most, this.tree[first++]) : most;
            most = last & 1 ? Math.max(most, this.tree[--last]) : most;
        }
        return most;
    }

    /** Returns the first index whose number is at least `value`, or -1. @param {number} value */
    firstReaching(value) {
        let node = 1;
        while (node < this.size) {
            node = 2 * node + (this.tree[2 * node] >= value ? 0 : 1);
        }
        return this.tree[node] >= value ? node - this.size : -1;
    }

    /** Returns a copy with twice the size. @param {number} value Fills the added half. */
    doubled(value) {
        const values = new Float64Array(2 * this.size).fill(value);
        values.set(this.tree.subarray(this.size));
        return new Peaks(values);
    }
}
