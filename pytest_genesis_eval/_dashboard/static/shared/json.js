// This module shows JSON, with each error marked at the line of its path.

import { html } from "./dom.js";
import { asText } from "./formats.js";

/** A value of more lines than this is neither marked line by line nor compared. */
export const MOST_LINES = 3000;

/** A key that a path can give after a dot, without quotes. */
const PLAIN_KEY = /^[\p{L}_][\p{L}\p{N}_]*$/u;

/** An integer of fewer digits than this is always safe in a JavaScript number. */
const LONG_INTEGER = /(?:^|[:,[])\s*-?\d{16}/;

/** Keeps the digits of an integer that a number would round. `JSON.stringify` writes them back. */
function keepLongInteger(key, value, context) {
  const isRounded = typeof value === "number" && !Number.isSafeInteger(value);
  if (isRounded && /^-?\d+$/.test(context?.source)) {
    return JSON.rawJSON(context.source);
  }
  return value;
}

/** Reads JSON as `JSON.parse` does, but rounds no long integer, such as an id. */
export function parseExactly(text) {
  // Looking at every value is slow, and seldom needed.
  return LONG_INTEGER.test(text) ? JSON.parse(text, keepLongInteger) : JSON.parse(text);
}

/** Says whether a value is a list or an object, and not an integer that `parseExactly` kept. */
export function isContainer(value) {
  return value !== null && typeof value === "object" && !JSON.isRawJSON?.(value);
}

/** Returns the path of one item in a list or an object. */
function childPath(parentPath, key, isList) {
  if (isList) {
    return `${parentPath}[${key}]`;
  }
  if (PLAIN_KEY.test(key)) {
    return `${parentPath}.${key}`;
  }
  return `${parentPath}[${JSON.stringify(key)}]`;
}

/**
 * Yields the lines of a value's JSON as `{ path, text }`. A closing bracket has no path.
 * `label` goes before the value, and `comma` after it.
 */
function* jsonLines(value, { path = "$", indent = "", label = "", comma = "" } = {}) {
  const entries = isContainer(value) ? Object.entries(value) : [];
  if (entries.length === 0) {
    yield { path, text: indent + label + JSON.stringify(value) + comma };
    return;
  }

  const isList = Array.isArray(value);
  const [opening, closing] = isList ? "[]" : "{}";
  yield { path, text: indent + label + opening };
  for (const [index, [key, item]] of entries.entries()) {
    const isLast = index === entries.length - 1;
    yield* jsonLines(item, {
      path: childPath(path, key, isList),
      indent: `${indent}  `,
      label: isList ? "" : `${JSON.stringify(key)}: `,
      comma: isLast ? "" : ",",
    });
  }
  yield { text: indent + closing + comma };
}

/** Says whether a line starts the value at this path, or a value that contains it. */
function lineHolds(line, path) {
  if (!line.path) {
    return false;
  }
  return path === line.path || path.startsWith(`${line.path}.`) || path.startsWith(`${line.path}[`);
}

/** Adds each error to the `notes` of the innermost line that holds its path. */
function noteErrors(lines, errors) {
  for (const error of errors) {
    // A missing key is marked at the object that lacks it.
    const line = lines.findLast((candidate) => lineHolds(candidate, error.path)) ?? lines[0];
    const note = line.path === error.path ? error.message : `${error.path} ${error.message}`;
    line.notes ??= [];
    line.notes.push(note);
  }
}

/** Shows one line of JSON, in red and with its notes if it has any. */
function jsonLineView({ text, notes }) {
  if (!notes) {
    return html("div", text);
  }
  const marks = notes.map((note) => html("mark", `← ${note}`));
  return html("div.removed", text, marks);
}

/** Writes a validation error after its path. */
export function errorText(error) {
  return `${error.path}: ${error.message}`;
}

/** Shows a value as JSON with its errors. A string that has none is shown as plain text. */
export function jsonView(value, errors = []) {
  if (typeof value === "string" && errors.length === 0) {
    return html("pre", value);
  }
  const lines = [...jsonLines(value)];
  if (lines.length > MOST_LINES) {
    const marks = errors.map((error) => html("mark", errorText(error)));
    return html("pre", asText(value), marks);
  }
  noteErrors(lines, errors);
  return html("pre", lines.map(jsonLineView));
}
