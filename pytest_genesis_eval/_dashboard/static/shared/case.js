// The view `case` shows one case of a run, with each of its samples.

import { link } from "./addresses.js";
import { baselineDiffView } from "./answer-diff.js";
import { caseBadge, datasetText } from "./case-list.js";
import { html, replaceContent } from "./dom.js";
import { joinPresent, sampleOutcomesText } from "./formats.js";
import { historyView, whenHistoryComes } from "./history.js";
import { askedOf, messagesView, outcomeView } from "./sample.js";
import { badge, card, quiet } from "./widgets.js";

/** Returns the word for how a sample ended. */
function sampleStatus(sample) {
  if (sample.error) {
    return "errored";
  }
  return sample.passed ? "passed" : "failed";
}

/** Shows a sample as a card. A folded one is drawn when it is opened, since each may be large. */
function sampleCard(title, sample, isOpen) {
  const summary = html("summary", `${title} `, badge(sampleStatus(sample)));
  if (isOpen) {
    return html("details.card", { open: true }, summary, outcomeView(sample));
  }
  const content = html("div");
  const foldedCard = html("details.card", summary, content);
  const draw = () => replaceContent(content, outcomeView(sample));
  foldedCard.addEventListener("toggle", draw, { once: true });
  return foldedCard;
}

/** Shows samples as numbered cards, all folded but `openSample`. */
function sampleCards(title, samples, openSample) {
  return samples.map((sample, index) => {
    return sampleCard(`${title} ${index + 1}`, sample, sample === openSample);
  });
}

/** Shows how a failing sample's answer differs from the baseline's, if the case passed there. */
function baselineDiffCard(baseline, failingSample) {
  if (baseline?.answer == null || !failingSample) {
    return null;
  }
  const passCount = baseline.samples.filter((sample) => sample.passed).length;
  if (passCount === 0) {
    return null;
  }
  return card(
    `From the baseline's answer, which passed ${passCount} of ${baseline.samples.length}`,
    baselineDiffView(baseline.answer, failingSample),
  );
}

/** Makes a place that shows a case's history once it has come, if there were earlier runs. */
function caseHistoryView(runStore, query, caseId) {
  const place = html("div");
  whenHistoryComes(runStore.history?.(query), place, (past) => {
    if (past.runs.length > 1) {
      replaceContent(place, html("p", "History: ", historyView(past, caseId, { isTabStop: true })));
    }
  });
  return place;
}

/** Shows the case that the query's `run`, `suite` and `id` name. */
export async function caseView(runStore, query) {
  const result = await runStore.case(query);
  const { samples, error } = result;
  const failingSample = samples.find((sample) => sample.passed === false);
  const openSample = samples.find((sample) => sample.error) ?? failingSample ?? samples[0];
  const dataset = result.dataset && `Dataset: ${datasetText(result)}`;
  const asked = openSample && html("pre", askedOf(openSample));
  const attached = result.attachments && html("p", `Attached: ${result.attachments.join(", ")}`);
  const passCount = samples.filter((sample) => sample.passed).length;
  const errorCount = samples.filter((sample) => sample.error).length;
  const passes = samples.length > 1 && sampleOutcomesText(passCount, samples.length, errorCount);
  const sheet = result.sheet ? `[${result.sheet}]` : "";
  const facts = [`${result.file}${sheet}:${result.line}`, dataset, passes, result.gate.reason];
  return [
    html("p", link("run", { run: query.run, suite: query.suite }, "← The run")),
    html("h1", result.id, " ", caseBadge(result)),
    result.description && html("p", result.description),
    quiet(joinPresent(facts, " · ")),
    caseHistoryView(runStore, query, result.id),
    card("Asked", asked, attached, messagesView(result.messages)),
    // A sample shows its own error.
    error && !openSample?.error && html("pre.bad", error.message),
    baselineDiffCard(result.baseline, failingSample),
    sampleCards("Sample", samples, openSample),
    sampleCards("Redraw", result.redraws, openSample),
  ];
}
