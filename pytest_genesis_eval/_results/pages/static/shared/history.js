// This script shows how a case did in earlier runs. The server gives that as a string of marks,
// one a run and oldest first: P, F, E, or a space where the case did not run.

const HISTORY_MARKS = {
  P: { status: "passed", symbol: "●" },
  F: { status: "failed", symbol: "✕" },
  E: { status: "errored", symbol: "!" },
};
const DID_NOT_RUN = { status: "skipped", symbol: "·" };
const MARKS_SHOWN = 12;

/** Shows one run's mark as a coloured symbol. */
function historyMarkView(letter) {
  const { status, symbol } = HISTORY_MARKS[letter] ?? DID_NOT_RUN;
  return html(`i.${toneOf(status)}`, symbol);
}

/** Shows a case's latest marks, with a label that counts them all. */
function historyView(marks) {
  const letters = [...marks];
  const passCount = letters.filter((letter) => letter === "P").length;
  const runCount = letters.filter((letter) => letter !== " ").length;
  const label = `passed ${passCount} of ${runCount} runs`;
  const symbols = letters.slice(-MARKS_SHOWN).map(historyMarkView);
  return html("span.history", { role: "img", "aria-label": label, title: label }, symbols);
}
