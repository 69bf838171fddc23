// This script shows the difference between two values, line by line.

const KEPT = " ";
const REMOVED = "-";
const ADDED = "+";

/** Says whether two lines are the same, apart from a comma at the end. */
function isSameLine(first, second) {
  return first.replace(/,$/, "") === second.replace(/,$/, "");
}

/**
 * Returns a table whose `[i][j]` is the length of the longest common subsequence of
 * `before` from line i on and `after` from line j on.
 */
function commonLengths(before, after) {
  const lengths = Array.from(
    { length: before.length + 1 },
    () => new Uint16Array(after.length + 1),
  );
  for (let i = before.length - 1; i >= 0; i--) {
    for (let j = after.length - 1; j >= 0; j--) {
      if (isSameLine(before[i], after[j])) {
        lengths[i][j] = lengths[i + 1][j + 1] + 1;
      } else {
        lengths[i][j] = Math.max(lengths[i + 1][j], lengths[i][j + 1]);
      }
    }
  }
  return lengths;
}

/** Returns the lines of both sides as `{ sign, text }`, with as many kept as can be. */
function diffLines(before, after) {
  const common = commonLengths(before, after);
  const lines = [];
  let beforeAt = 0;
  let afterAt = 0;
  while (beforeAt < before.length && afterAt < after.length) {
    if (isSameLine(before[beforeAt], after[afterAt])) {
      lines.push({ sign: KEPT, text: after[afterAt] });
      beforeAt += 1;
      afterAt += 1;
    } else if (common[beforeAt + 1][afterAt] >= common[beforeAt][afterAt + 1]) {
      lines.push({ sign: REMOVED, text: before[beforeAt] });
      beforeAt += 1;
    } else {
      lines.push({ sign: ADDED, text: after[afterAt] });
      afterAt += 1;
    }
  }
  const removedAtEnd = before.slice(beforeAt).map((text) => ({ sign: REMOVED, text }));
  const addedAtEnd = after.slice(afterAt).map((text) => ({ sign: ADDED, text }));
  return [...lines, ...removedAtEnd, ...addedAtEnd];
}

/** Shows one line of a diff, coloured by the sign that it starts with. */
function diffLineView(line) {
  if (line.startsWith(ADDED)) {
    return html("div.added", line);
  }
  if (line.startsWith(REMOVED)) {
    return html("div.removed", line);
  }
  return html("div", line);
}

/** Shows how one text or JSON value differs from another. */
function diffView(before, after) {
  const beforeLines = asText(before).split("\n");
  const afterLines = asText(after).split("\n");
  if (Math.max(beforeLines.length, afterLines.length) > MOST_LINES) {
    return quiet(`Over ${numberText(MOST_LINES)} lines: too long to compare here.`);
  }
  const lines = diffLines(beforeLines, afterLines);
  if (lines.every((line) => line.sign === KEPT)) {
    return quiet("Nothing changed.");
  }
  const rows = lines.map((line) => diffLineView(`${line.sign} ${line.text}`));
  return html("pre", rows);
}
