// These pieces show what one of evolution's proposals would do, and the evidence on each side.

import { link } from "../shared/addresses.js";
import { diffLineView } from "../shared/diff.js";
import { html } from "../shared/dom.js";
import { configView } from "../shared/floors.js";
import { clipped, numberText } from "../shared/formats.js";
import { comparisonView } from "../shared/statistics.js";
import { badge, bulletList, folded } from "../shared/widgets.js";

export const PROPOSAL_TYPE_TITLES = {
  fast_path_rule: "fast path",
  routing_preference_patch: "routing",
  memory_patch: "memory",
  prompt_patch: "prompt patch",
};
const LONGEST_EXAMPLE = 300;

/** Writes a name such as `accepted_answer` as words. */
export function spacedName(name) {
  return name.replaceAll("_", " ");
}

/** Shows one request behind a proposal, with what its user said and any model that failed. */
function exampleItem({ evalId, prompt, userAction, feedback, detail }) {
  return [
    link("record", { id: evalId }, clipped(prompt ?? "A request", LONGEST_EXAMPLE)),
    userAction && [" ", badge(userAction)],
    feedback && html("div", `Feedback: ${clipped(feedback, LONGEST_EXAMPLE)}`),
    detail && html("div.quiet", detail),
  ];
}

/** Counts the signals on one side, and shows its examples, or else links to its records. */
function evidenceSideView(title, countsByKind, evalIds, examples) {
  const counts = Object.entries(countsByKind).map(([kind, times]) => {
    return `${spacedName(kind)} × ${numberText(times)}`;
  });
  const items = examples
    ? examples.map(exampleItem)
    : evalIds.map((evalId, index) => link("record", { id: evalId }, `record ${index + 1}`));
  return html(
    "div",
    html("p", html("strong", `${title}: `), counts.join(", ") || "nothing"),
    items.length > 0 && bulletList(items),
  );
}

/** Shows both sides. An early proposal may not have counted what spoke against it. */
function evidenceSidesView({ signals, evalIds, against, againstEvalIds }, examples) {
  return html(
    "div.beside",
    evidenceSideView("In favour", signals, evalIds, examples?.inFavour),
    against && evidenceSideView("Against", against, againstEvalIds, examples?.against),
  );
}

/** Shows the answer that a fast path would give, and the page that its request starts from. */
function storedAnswerView(answer, currentConfig) {
  const hasStart = currentConfig != null && JSON.stringify(currentConfig) !== "[]";
  return [
    html("h3", "The answer"),
    configView(answer),
    hasStart && folded("The page before it", configView(currentConfig)),
  ];
}

/** Shows what a proposal would change, and what speaks for and against it. */
export function evidenceView({ evidence, payload, gate }, examples) {
  return [
    evidence.evalIds && evidenceSidesView(evidence, examples),
    evidence.reason && html("p", evidence.reason),
    evidence.comparison && comparisonView(evidence.comparison, ["Current", "New"]),
    "answer" in payload && storedAnswerView(payload.answer, examples?.currentConfig),
    payload.diff && html("pre", payload.diff.split("\n").map(diffLineView)),
    gate && [html("h3", "On the suite"), html("pre", gate)],
  ];
}
