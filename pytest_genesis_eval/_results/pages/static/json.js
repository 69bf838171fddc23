// JSON with errors marked at their paths, and the difference between two values.

const MOST_LINES = 3000;
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

function* jsonLines(value, path = "$", indent = "", key = "", comma = "") {
  const entries = value !== null && typeof value === "object" ? Object.entries(value) : [];
  if (!entries.length) return yield { path, indent, text: key + JSON.stringify(value) + comma };
  const isList = Array.isArray(value);
  yield { path, indent, text: key + (isList ? "[" : "{") };
  for (const [index, [name, item]] of entries.entries()) {
    const quoted = JSON.stringify(name);
    const step = isList ? `[${name}]` : /^[\p{L}_][\p{L}\p{N}_]*$/u.test(name) ? `.${name}` : `[${quoted}]`;
    yield* jsonLines(item, path + step, `${indent}  `, isList ? "" : `${quoted}: `, index < entries.length - 1 ? "," : "");
  }
  yield { indent, text: (isList ? "]" : "}") + comma };
}

function jsonView(value, errors = []) {
  if (typeof value === "string" && !errors.length) return h("pre", value);
  const lines = [...jsonLines(value)];
  if (lines.length > MOST_LINES) return h("pre", asText(value), errors.map((e) => h("mark", `${e.path}: ${e.message}`)));
  for (const error of errors) {
    // A missing key is marked at the object that lacks it.
    const holds = ({ path }) => path && (error.path === path || [".", "["].some((mark) => error.path.startsWith(path + mark)));
    const line = lines.findLast(holds) ?? lines[0];
    (line.notes ??= []).push(line.path === error.path ? error.message : `${error.path} ${error.message}`);
  }
  const row = ({ indent, text, notes }) =>
    h(notes ? "div.removed" : "div", indent + text, notes?.map((note) => h("mark", `← ${note}`)));
  return h("pre", lines.map(row));
}

/** Pairs of a sign and a line, by the longest common subsequence. */
function diffLines(before, after) {
  const same = (i, j) => before[i].replace(/,$/, "") === after[j].replace(/,$/, "");
  const common = Array.from({ length: before.length + 1 }, () => new Uint16Array(after.length + 1));
  for (let i = before.length - 1; i >= 0; i--) {
    for (let j = after.length - 1; j >= 0; j--) {
      common[i][j] = same(i, j) ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const lines = [];
  for (let i = 0, j = 0; i < before.length || j < after.length; ) {
    const both = i < before.length && j < after.length;
    if (both && same(i, j)) lines.push([" ", after[j++]]), i++;
    else if (both ? common[i + 1][j] >= common[i][j + 1] : i < before.length) lines.push(["-", before[i++]]);
    else lines.push(["+", after[j++]]);
  }
  return lines;
}

function diffView(before, after) {
  const [old, now] = [before, after].map((value) => asText(value).split("\n"));
  if (Math.max(old.length, now.length) > MOST_LINES) return quiet(`Over ${count(MOST_LINES)} lines: too long to compare here.`);
  const lines = diffLines(old, now);
  if (lines.every(([sign]) => sign === " ")) return quiet("Nothing changed.");
  const kinds = { " ": "div", "-": "div.removed", "+": "div.added" };
  return h("pre", lines.map(([sign, text]) => h(kinds[sign], `${sign} ${text}`)));
}

function parsedOrText(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
