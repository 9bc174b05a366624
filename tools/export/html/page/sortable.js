// A table that sorts by any column, and shows its rows a part at a time.
import { element } from "./dom.js";
import { formatCount } from "./format.js";
import { changed, state } from "./state.js";

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [hint]
 * @property {(item: Item) => number | string} [key] Gives the value to sort by.
 * @property {(item: Item) => HTMLElement} cell
 */

/**
 * @template Item
 * @typedef {object} Table
 * @property {string} subject
 * @property {Item[]} items Those that sort alike keep this order.
 * @property {Column<Item>[]} columns The first has names. The third sorts, largest first, unless
 *     state.order names one.
 * @property {(item: Item) => void} choose
 * @property {(item: Item) => boolean} isChosen
 */

const ROWS_AT_A_TIME = 100;

const tableLength = { subject: "", rows: 0 };

/** Returns a cell with a percentage and a bar. @param {number | null} share */
export function shareCell(share) {
    const percent = `${(100 * (share ?? 0)).toFixed(1)}%`;
    const cell = element("td", { className: "share" }, share === null ? "–" : percent);
    cell.style.setProperty("--share", percent);
    return cell;
}

/**
 * @template Item @param {Table<Item>} table @param {Column<Item>} column
 * @param {typeof state.order} order
 */
function headerCell({ columns }, column, order) {
    const { title, key, hint = "" } = column;
    const sorts = title === order.title;
    const onclick = () => {
        state.order = { title, isAscending: sorts ? !order.isAscending : column === columns[0] };
        changed("tables");
    };
    const direction = order.isAscending ? "ascending" : "descending";
    const button = element("button", { className: "plain", id: `sort-${title}`, onclick }, title);
    return element("th", { ariaSort: sorts ? direction : null, title: hint }, key ? button : title);
}

/** @template Item @param {Table<Item>} table @param {typeof state.order} order */
function sortedBy({ items, columns }, order) {
    const key = columns.find(({ title }) => title === order.title)?.key ?? (() => 0);
    const sign = order.isAscending ? 1 : -1;
    return items.map((item) => ({ item, value: key(item) }))
        .sort((a, b) => (a.value < b.value ? -sign : a.value > b.value ? sign : 0))
        .map(({ item }) => item);
}

/**
 * Returns the table's nodes, and a function that highlights the chosen row.
 * @template Item @param {Table<Item>} table
 */
export function sortableTable(table) {
    const { subject, columns, choose, isChosen } = table;
    if (tableLength.subject !== subject) {
        Object.assign(tableLength, { subject, rows: ROWS_AT_A_TIME });
    }
    const order = columns.some(({ title, key }) => key && title === state.order.title)
        ? state.order : { title: columns[2].title, isAscending: false };
    const items = sortedBy(table, order).slice(0, tableLength.rows);
    const rows = items.map((item) => element("tr", {
        tabIndex: 0,
        onclick: () => choose(item),
        onkeydown: (event) => event.key !== "Enter" || choose(item),
    }, ...columns.map(({ cell }) => cell(item))));
    const head = columns.map((column) => headerCell(table, column, order));
    const left = table.items.length - items.length;
    const more = element("button", { hidden: !left, onclick: () => {
        tableLength.rows += 5 * ROWS_AT_A_TIME;
        changed("tables");
    } }, `Show more of the other ${formatCount(left)}`);
    return {
        nodes: [element("table", { className: state.wholeNames ? "whole" : "" },
            element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...rows)), more],
        mark: () => rows.forEach((row, at) => row.classList.toggle("chosen", isChosen(items[at]))),
    };
}
