// These are the filters of the view `records`. They live in its address.

import { goTo, link } from "../shared/addresses.js";
import { html } from "../shared/dom.js";
import { dateText } from "../shared/formats.js";
import { field, select, submitButton } from "../shared/widgets.js";

const MS_PER_MINUTE = 60_000;

/**
 * @typedef {object} RecordFilter
 * @property {string} label
 * @property {(text: string) => string|number|null} read Turns the address's text into the
 *   server's value, or into null if it makes no sense.
 * @property {(value: string|number|null, found: object) => HTMLElement} control Shows it.
 * @property {(value: string) => string} [write] Turns the control's value into the address's text.
 */

/** Makes a filter that takes any text. */
function textFilter(label, attributes) {
  return {
    label,
    read: (text) => text,
    control: (value) => html("input", { type: "search", value, ...attributes }),
    write: (text) => text.trim(),
  };
}

/** Makes a filter that takes one of some values. A choice is a pair of a value and its text. */
function choiceFilter(label, choices) {
  return {
    label,
    read: (text) => (choices.some(([value]) => value === text) ? text : null),
    control: (value) => select([["", "all"], ...choices], value, () => {}),
  };
}

/** Makes a filter for one end of a range of scores. */
function scoreFilter(label) {
  return {
    label,
    read: (text) => (/^-?\d*\.?\d+$/.test(text) ? Number(text) : null),
    control: (value) => html("input", { type: "number", min: 0, max: 100, step: "any", value }),
  };
}

/**
 * Makes a filter for one end of a period. The control has the reader's time zone, and the address
 * has UTC, so that a link chooses the same records everywhere.
 */
function timeFilter(label, msIntoMinute) {
  return {
    label,
    read(text) {
      const isIsoDate = /^\d{4}-\d\d-\d\d/.test(text);
      const time = new Date(isIsoDate ? text : Number(text)).getTime();
      return time >= 0 ? time : null;
    },
    control(time) {
      const value = time == null ? null : dateText(time).replace(" ", "T");
      return html("input", { type: "datetime-local", max: "9000-01-01T00:00", value });
    },
    write: (text) => text && new Date(new Date(text).getTime() + msIntoMinute).toISOString(),
  };
}

/** This filter offers the source's variants, and shows one that the address names in any case. */
const VARIANT_FILTER = {
  label: "Variant",
  read: (text) => text,
  control(value, { variants }) {
    const names = [...new Set([...variants, value])].filter(Boolean);
    return select([["", "all"], ...names], value, () => {});
  },
};

/** @type {Map<string, RecordFilter>} Each filter stands under its key in the address. */
const RECORD_FILTERS = new Map(
  Object.entries({
    text: textFilter("Text", { placeholder: "Request, answer, feedback, id" }),
    answer: choiceFilter("Answer", [
      ["valid", "valid"],
      ["invalid", "invalid"],
      ["error", "error"],
      ["unchecked", "unchecked (no schema)"],
      ["unfinished", "unfinished"],
    ]),
    userAction: choiceFilter("User's action", [
      ["accept", "accept"],
      ["modify", "modify"],
      ["reject", "reject"],
      ["none", "not reviewed"],
    ]),
    variant: VARIANT_FILTER,
    user: textFilter("User's id"),
    label: choiceFilter("Label", [
      ["labelled", "labelled"],
      ["unlabelled", "unlabelled"],
    ]),
    reviewer: textFilter("Labelled by"),
    startTime: timeFilter("From", 0),
    endTime: timeFilter("To", MS_PER_MINUTE - 1),
    minScore: scoreFilter("Min. mean score"),
    maxScore: scoreFilter("Max. mean score"),
  }),
);

/**
 * Reads the filters of an address. It returns those that hold, as they are `written` there and as
 * `values` for the server, and a sentence in `problems` for each of the others.
 */
export function readRecordFilters(query) {
  const filters = { written: {}, values: {}, problems: [] };
  const given = Object.entries(query).filter(([, text]) => text !== "");
  for (const [key, text] of given) {
    const value = RECORD_FILTERS.get(key)?.read(text);
    if (value != null) {
      filters.written[key] = text;
      filters.values[key] = value;
    } else if (RECORD_FILTERS.has(key)) {
      filters.problems.push(`The filter “${key}” cannot be “${text}”, so it is left out.`);
    } else {
      const known = `The filters are ${[...RECORD_FILTERS.keys()].join(", ")}.`;
      filters.problems.push(`There is no filter “${key}”, so it is left out. ${known}`);
    }
  }
  return filters;
}

/** Makes the filters' form. A choice or Enter applies all of it, and goes to the first page. */
export function recordFiltersForm(source, filters, found) {
  const fields = [...RECORD_FILTERS].map(([key, filter]) => {
    const control = filter.control(filters.values[key], found);
    control.name = key;
    return field(filter.label, control);
  });
  const hasFilters = Object.keys(filters.values).length > 0;
  const clearLink = hasFilters && link("records", { source }, "Clear");
  const buttons = html("div.controls", submitButton("Filter"), clearLink);
  const form = html("form.record-filters", { onsubmit: apply, onchange: choose }, fields, buttons);
  const valuesAtFirst = new FormData(form);
  return form;

  /** Applies the form at once when a drop-down list changes. */
  function choose(event) {
    if (event.target.matches("select")) {
      form.requestSubmit();
    }
  }

  /** Goes to the address of what the form holds. */
  function apply(event) {
    event.preventDefault();
    const query = { source };
    for (const [key, text] of new FormData(form)) {
      const { write = String } = RECORD_FILTERS.get(key);
      // A control may show less than the address says, such as a time without its seconds.
      query[key] = text === valuesAtFirst.get(key) ? filters.written[key] : write(text);
    }
    goTo("records", query);
  }
}
