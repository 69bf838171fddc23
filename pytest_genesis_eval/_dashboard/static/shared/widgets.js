// These are the small pieces that every view is built from.

import { button } from "./actions.js";
import { appendContent, html } from "./dom.js";
import { numberText } from "./formats.js";
import { shownRowCounts } from "./place.js";

const WORDS_BY_TONE = {
  good: ["pass", "passed", "accept", "valid", "active", "approved", "auto_applied"],
  bad: ["fail", "failed", "reject", "invalid", "blocks", "missed"],
  warn: ["incomplete", "errored", "error", "modify", "partial", "no-baseline", "pending_review"],
};
export const ROWS_AT_FIRST = 100;
const ROWS_PER_CLICK = 500;

/** Returns the class that colours a status word: good, bad, warn or plain. */
export function toneOf(word) {
  for (const [tone, words] of Object.entries(WORDS_BY_TONE)) {
    if (words.includes(word)) {
      return tone;
    }
  }
  return "plain";
}

/** Shows a status word in its colour. */
export function badge(word) {
  return html(`span.badge.${toneOf(word)}`, word);
}

/** Makes a paragraph of less important text. */
export function quiet(...content) {
  return html("p.quiet", ...content);
}

/** Makes a framed section. Its title may be null. */
export function card(title, ...content) {
  return html("section.card", title && html("h2", title), ...content);
}

/** Says that there is nothing to show, with the command that would change that if there is one. */
export function emptyCard(text, command) {
  return card(null, html("p", text), command && html("pre", command));
}

/** Lays cards out side by side, as far as they fit. */
export function grid(...cards) {
  return html("div.grid", ...cards);
}

/** Hides content under a title until it is clicked. */
export function folded(title, ...content) {
  return html("details", html("summary", title), ...content);
}

/** Makes a bulleted list. `selector` may give it a class. */
export function bulletList(lines, selector = "ul") {
  const items = lines.map((line) => html("li", line));
  return html(selector, items);
}

/** Makes the button that submits its form. */
export function submitButton(text) {
  return html("button.primary", text);
}

/** Puts a label above a control. */
export function field(label, control) {
  return html("label.field", html("span", label), control);
}

/** Makes a drop-down list. A choice is a value, or a pair of a value and its text. */
export function select(choices, chosenValue, onChoose) {
  const options = choices.map((choice) => {
    const [value, text] = Array.isArray(choice) ? choice : [choice, choice];
    return html("option", { value, selected: value === chosenValue }, text);
  });
  return html("select", { onchange: (event) => onChoose(event.target.value) }, options);
}

/** Makes a table. Each row is a list of its cells' content. */
export function table(headers, rows) {
  const headerCells = headers.map((header) => html("th", { scope: "col" }, header));
  const head = html("thead", html("tr", headerCells));
  const body = html("tbody", rows.map(tableRow));
  return html("div.scroll", html("table", head, body));
}

/** Makes one row of a table's body. */
function tableRow(contents) {
  const cells = contents.map((content) => html("td", content));
  return html("tr", cells);
}

/** Makes a table that shows only its first rows, and has a button for more. Back keeps those. */
export function longTable(headers, items, rowOf, countAtFirst = ROWS_AT_FIRST) {
  const rowCounts = shownRowCounts();
  const key = headers.join();
  const container = html("div", table(headers, []));
  const body = container.querySelector("tbody");
  const moreButton = button("", showMore);

  /** Adds rows until there are this many, and says on the button how many are left. */
  function showRows(count) {
    appendContent(body, items.slice(body.rows.length, count).map(rowOf).map(tableRow));
    const hiddenCount = items.length - body.rows.length;
    moreButton.textContent = `Show more (${numberText(hiddenCount)} left)`;
    if (hiddenCount === 0) {
      moreButton.remove();
    }
  }

  /** Adds the next rows, and moves the focus to the first of them. */
  function showMore() {
    const shownCount = body.rows.length;
    rowCounts.set(key, shownCount + ROWS_PER_CLICK);
    showRows(rowCounts.get(key));
    body.rows[shownCount].tabIndex = -1;
    body.rows[shownCount].focus({ preventScroll: true });
  }

  container.append(moreButton);
  showRows(rowCounts.get(key) ?? countAtFirst);
  return container;
}
