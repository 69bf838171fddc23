// This module shows how a case did in earlier runs. The server's history has the `runs`, oldest
// first, and for each case a string of `marks` with a letter for each run.

import { address, caseLink } from "./addresses.js";
import { html, replaceContent } from "./dom.js";
import { dateText, passesText } from "./formats.js";
import { card, quiet, table } from "./widgets.js";

const HISTORY_MARKS = {
  P: { words: "passed", tone: "good", symbol: "●" },
  M: { words: "passed in some samples", tone: "warn", symbol: "◐" },
  F: { words: "failed", tone: "bad", symbol: "✕" },
  E: { words: "errored", tone: "warn", symbol: "!" },
};
const MARKS_SHOWN = 12;

/** Shows one run's mark as a coloured symbol, which links to the case in that run. */
function historyMarkView(letter, { run, suite, startedAt }, caseId, isTabStop) {
  const mark = HISTORY_MARKS[letter];
  if (!mark) {
    return html("span.quiet", { title: `${dateText(startedAt)}: not run` }, "·");
  }
  const label = `${dateText(startedAt)}: ${mark.words}`;
  const attributes = {
    href: address("case", { run, suite, id: caseId }),
    title: label,
    "aria-label": label,
    tabindex: isTabStop ? null : -1,
  };
  return html(`a.${mark.tone}`, attributes, mark.symbol);
}

/** Shows a case's latest marks. In a list they are no tab stops, as there would be a thousand. */
export function historyView({ runs, marks }, caseId, { isTabStop = false } = {}) {
  const firstShown = Math.max(0, runs.length - MARKS_SHOWN);
  const symbols = runs.slice(firstShown).map((run, index) => {
    return historyMarkView(marks[caseId][firstShown + index], run, caseId, isTabStop);
  });
  return html("span.history", symbols);
}

/** Says what the marks mean. */
export function historyLegend() {
  const entries = Object.values(HISTORY_MARKS).map(({ words, tone, symbol }) => {
    return [" ", html(`span.${tone}`, symbol), ` ${words} `];
  });
  return html("p.quiet.legend", "History, oldest first:", entries);
}

/** Calls `show` with the history once it has come, or says in `place` why it has not. */
export function whenHistoryComes(pendingHistory, place, show) {
  pendingHistory?.then(show, (error) => {
    replaceContent(place, html("span.quiet", `The history cannot be shown. ${error.message}`));
  });
}

/** Makes a place that lists the flakiest cases, if there are any, once the history has come. */
export function flakiestView(query, pendingHistory) {
  const place = html("div");
  whenHistoryComes(pendingHistory, place, (past) => {
    if (past.flakiest.length === 0) {
      return;
    }
    const rows = past.flakiest.map(({ id, passes, samples }) => {
      return [caseLink(query, id), passesText(passes, samples), historyView(past, id)];
    });
    const note = quiet("These both passed and failed with the same model, prompt and checks.");
    const list = table(["Case", "Samples", "History"], rows);
    replaceContent(place, card("Flakiest cases", note, list));
  });
  return place;
}
