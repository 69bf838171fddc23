// Elements, links and number formats. Strings only ever become text nodes.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null) element.append(child);
  }
  return element;
}

/** h("p.quiet", {title: "..."}, ...children); the attributes may be left out. */
function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, rest[0]?.constructor === Object ? rest.shift() : null, rest);
}

const replace = (element, ...children) => (element.replaceChildren(), fill(element, null, children));

/** [name, function from the query to elements]. */
const views = new Map();

function address(view, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return `#/${view}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

const link = (view, query, ...text) => h("a", { href: address(view, query) }, ...text);
const button = (text, onclick, kind = "") => h(`button${kind}`, { type: "button", onclick }, text);
const field = (label, control) => h("label.field", h("span", label), control);
const card = (title, ...body) => h("section.card", title && h("h2", title), ...body);
const grid = (...cards) => h("div.grid", ...cards);
const quiet = (...text) => h("p.quiet", ...text);
const empty = (text, command) => card(null, h("p", text), command && h("pre", command));

const TONES = {
  good: ["pass", "passed", "accept", "valid", "active", "approved", "auto_applied"],
  bad: ["fail", "failed", "reject", "invalid", "blocks", "missed"],
  warn: ["incomplete", "errored", "error", "modify", "partial", "no-baseline", "pending_review"],
};
const toneOf = (word) => Object.keys(TONES).find((tone) => TONES[tone].includes(word)) ?? "plain";
const badge = (word) => h(`span.badge.${toneOf(word)}`, word);

function table(headers, rows) {
  const head = h("thead", h("tr", headers.map((name) => h("th", { scope: "col" }, name))));
  const body = h("tbody", rows.map((cells) => h("tr", cells.map((cell) => h("td", cell)))));
  return h("div.scroll", h("table", head, body));
}

/** A table that shows its rows a hundred at a time. */
function longTable(headers, items, toRow, shown = 100) {
  const more = () => whole.replaceWith(longTable(headers, items, toRow, shown + 500));
  const left = items.length - shown;
  const whole = h("div", table(headers, items.slice(0, shown).map(toRow)), left > 0 && button(`Show more (${count(left)} left)`, more));
  return whole;
}

function select(options, value, onchange) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const items = pairs.map(([key, text]) => h("option", { value: key, selected: key === value }, text));
  return h("select", { onchange: (event) => onchange(event.target.value) }, items);
}

/** Runs an action, and says in `status` how it went. */
async function reporting(status, action) {
  try {
    replace(status, await action());
  } catch (error) {
    replace(status, h("span.bad", error.message));
  }
}

const count = (number) => number.toLocaleString("en", { maximumFractionDigits: 1 });
const when = (time) => new Date(time).toLocaleString("sv").slice(0, 16);
const clipped = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);
const isRate = (name) => /Rate$|^firstShotCorrectness$/.test(name);
const isTime = (name) => /^(p\d\d|meanTime|time)$/.test(name);

function metricText(name, value, signed = false) {
  if (value == null) return "–";
  const sign = value < 0 ? "−" : signed ? "+" : "";
  const size = Math.abs(value);
  if (isRate(name)) return `${sign}${(size * 100).toFixed(1)}%`;
  if (isTime(name)) return size < 1000 ? `${sign}${Math.round(size)} ms` : `${sign}${count(size / 1000)} s`;
  if (name === "cost") return `${sign}$${size >= 1 ? size.toFixed(2) : +size.toPrecision(3)}`;
  return sign + (size < 10 ? +size.toFixed(2) : count(name === "totalTokens" ? Math.round(size) : size));
}
