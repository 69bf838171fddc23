// These are the small pieces that every view is built from.

const WORDS_BY_TONE = {
  good: ["pass", "passed", "accept", "valid", "active", "approved", "auto_applied"],
  bad: ["fail", "failed", "reject", "invalid", "blocks", "missed"],
  warn: ["incomplete", "errored", "error", "modify", "partial", "no-baseline", "pending_review"],
};
const ROWS_AT_FIRST = 100;
const ROWS_PER_CLICK = 500;

/** Returns the class that colours a status word: good, bad, warn or plain. */
function toneOf(word) {
  for (const [tone, words] of Object.entries(WORDS_BY_TONE)) {
    if (words.includes(word)) {
      return tone;
    }
  }
  return "plain";
}

/** Shows a status word in its colour. */
function badge(word) {
  return html(`span.badge.${toneOf(word)}`, word);
}

/** Makes a paragraph of less important text. */
function quiet(...content) {
  return html("p.quiet", ...content);
}

/** Makes a framed section. Its title may be null. */
function card(title, ...content) {
  return html("section.card", title && html("h2", title), ...content);
}

/** Says that there is nothing to show, with the command that would change that if there is one. */
function emptyCard(text, command) {
  return card(null, html("p", text), command && html("pre", command));
}

/** Lays cards out side by side, as far as they fit. */
function grid(...cards) {
  return html("div.grid", ...cards);
}

/** Hides content under a title until it is clicked. */
function folded(title, ...content) {
  return html("details", html("summary", title), ...content);
}

/** Makes a bulleted list. `selector` may give it a class. */
function bulletList(lines, selector = "ul") {
  const items = lines.map((line) => html("li", line));
  return html(selector, items);
}

/** Makes a button that does not submit its form. */
function button(text, onclick, { primary = false } = {}) {
  const selector = primary ? "button.primary" : "button";
  return html(selector, { type: "button", onclick }, text);
}

/** Makes the button that submits its form. */
function submitButton(text) {
  return html("button.primary", text);
}

/** Puts a label above a control. */
function field(label, control) {
  return html("label.field", html("span", label), control);
}

/** Makes a drop-down list. A choice is a value, or a pair of a value and its text. */
function select(choices, chosenValue, onChoose) {
  const options = choices.map((choice) => {
    const [value, text] = Array.isArray(choice) ? choice : [choice, choice];
    return html("option", { value, selected: value === chosenValue }, text);
  });
  return html("select", { onchange: (event) => onChoose(event.target.value) }, options);
}

/** Makes a table. Each row is a list of its cells' content. */
function table(headers, rows) {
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

/** Makes a table that shows only its first rows, and has a button for more. */
function longTable(headers, items, rowOf, shownCount = ROWS_AT_FIRST) {
  const rows = items.slice(0, shownCount).map(rowOf);
  const container = html("div", table(headers, rows));

  /** Puts a longer table in the place of this one. */
  function showMore() {
    container.replaceWith(longTable(headers, items, rowOf, shownCount + ROWS_PER_CLICK));
  }

  const hiddenCount = items.length - shownCount;
  if (hiddenCount > 0) {
    container.append(button(`Show more (${numberText(hiddenCount)} left)`, showMore));
  }
  return container;
}
