// This module shows how a classifier does by label, and what it confuses.

import { html } from "./dom.js";
import { numberText, valueText } from "./formats.js";
import { card, grid, quiet, table } from "./widgets.js";

/** A matrix of more labels than this is too wide to read. */
const MOST_LABELS_IN_MATRIX = 30;

/** Shows each label's precision, recall and F1. */
function labelScoresCard({ byLabel, macroF1 }) {
  const rows = Object.entries(byLabel).map(([label, { cases, precision, recall, f1 }]) => {
    const rates = [precision, recall, f1].map((rate) => valueText("rate", rate));
    return [label, numberText(cases), ...rates];
  });
  return card(
    "Labels",
    macroF1 != null && quiet(`Macro F1: ${valueText("rate", macroF1)}`),
    table(["Label", "Cases", "Precision", "Recall", "F1"], rows),
  );
}

/** Counts the cases by their true label, a row each, and by the answer, a column each. */
function matrixCard(matrix) {
  const labels = Object.keys(matrix);
  const answers = [...new Set([...labels, ...Object.values(matrix).flatMap(Object.keys)])];
  const rows = labels.map((expected) => {
    const counts = new Map(Object.entries(matrix[expected]));
    const cells = answers.map((answered) => {
      if (!counts.has(answered)) {
        return html("span.quiet", "0");
      }
      const tone = answered === expected ? "good" : "bad";
      return html(`strong.${tone}`, numberText(counts.get(answered)));
    });
    return [expected, ...cells];
  });
  return card(
    "Confusion matrix",
    quiet("Rows are true labels, and columns are answers. A case is split among its samples."),
    table(["Expected", ...answers], rows),
  );
}

/** Lists the commonest confusions, if there are any. */
function confusionsCard(confusions) {
  if (confusions.length === 0) {
    return null;
  }
  const rows = confusions.map(({ expected, answered, cases }) => {
    return [expected, answered, numberText(cases)];
  });
  return card("Commonest confusions", table(["Expected", "Answered", "Cases"], rows));
}

/** Shows all of a classifier's scores. The first release kept no matrix. */
export function labelsView(labels) {
  const labelCount = Object.keys(labels.matrix ?? {}).length;
  const hasMatrix = labelCount > 0 && labelCount <= MOST_LABELS_IN_MATRIX;
  return [
    hasMatrix && matrixCard(labels.matrix),
    grid(labelScoresCard(labels), confusionsCard(labels.confusions)),
  ];
}
