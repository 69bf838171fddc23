// This script shows statistics, given in the shape that a suite has in the artifact: headline
// tiles, advice, breakdowns and comparisons.

/** Says whether a value meets its metric's target. */
function targetView(metric, value, target) {
  const isMet = metric.higherIsBetter ? value > target : value <= target;
  const relation = metric.higherIsBetter ? "above" : "at most";
  const wanted = `${relation} ${valueText(metric.unit, target)}`;
  if (isMet) {
    return html("small.good", `Met: ${wanted}`);
  }
  return html("small.bad", `Missed: ${wanted}`);
}

/** Shows a value's interval, and how many samples are not in it because they errored. */
function tileIntervalView(metric, interval, erroredSamples) {
  const errored = erroredSamples > 0 && `; ${numberText(erroredSamples)} errored`;
  return html("small.quiet", intervalText(metric.unit, interval), errored);
}

/** Shows one headline metric, with its interval and its target if it has them. */
function tileView(metric, suite) {
  const value = suite.metrics[metric.name];
  const interval = suite.intervals[metric.name];
  const target = suite.targets[metric.name];
  return html(
    "div.tile",
    { title: metric.name },
    html("span.quiet", metric.title),
    html("strong", valueText(metric.unit, value)),
    interval && tileIntervalView(metric, interval, suite.erroredSamples),
    target != null && targetView(metric, value, target),
  );
}

/** Shows a tile for each headline metric that was measured. */
function tilesView(suite) {
  const measured = HEADLINE_METRICS.filter((metric) => suite.metrics[metric.name] != null);
  const tiles = measured.map((metric) => tileView(metric, suite));
  return html("div.tiles", tiles);
}

/** Shows the advice on missed targets, if there is any. */
function adviceCard({ advice }) {
  if (advice.length === 0) {
    return null;
  }
  return card("Advice", bulletList(advice));
}

/** Shows the latencies, the tokens and the cost. */
function usageCard({ metrics }) {
  const rows = USAGE_METRICS.map(({ name, unit }) => {
    const value = metrics[name];
    return [name, value == null ? "unknown" : valueText(unit, value)];
  });
  return card("Latency and cost", table(["Metric", "Value"], rows));
}

/** Shows the commonest validation errors, if there were any. */
function topErrorsCard({ topErrors }) {
  if (topErrors.length === 0) {
    return null;
  }
  const rows = topErrors.map(({ count, error }) => [numberText(count), error]);
  return card("Top errors", table(["Times", "Error"], rows));
}

/** Shows how each score that was measured is spread. */
function scoreCards({ metrics, scoreBuckets }) {
  const measured = Object.entries(scoreBuckets).filter(([name]) => metrics[name] != null);
  return measured.map(([name, buckets]) => {
    const mean = valueText(metricNamed(name).unit, metrics[name]);
    return card(`${name}: mean ${mean}`, barChart(buckets));
  });
}

/** Shows a classifier's precision and recall for each label, and what it confuses. */
function labelCards({ byLabel, confusions }) {
  const labelRows = Object.entries(byLabel).map(([label, { precision, recall }]) => {
    return [label, valueText("rate", precision), valueText("rate", recall)];
  });
  const confusionRows = confusions.map(({ expected, answered, cases }) => {
    return [expected, answered, numberText(cases)];
  });
  return [
    card("Labels", table(["Label", "Precision", "Recall"], labelRows)),
    card("Confusions", table(["Expected", "Answered", "Cases"], confusionRows)),
  ];
}

/** Shows what lies behind the headlines: attempts, usage, errors, scores and labels. */
function breakdownsView(suite) {
  return [
    grid(card("Attempts", barChart(suite.attempts)), usageCard(suite)),
    topErrorsCard(suite),
    grid(scoreCards(suite)),
    suite.labels && grid(labelCards(suite.labels)),
  ];
}

/** Returns the class that colours a metric's change: good, bad or plain. */
function toneOfChange(metric, { change, interval }) {
  const [low, high] = interval;
  const isBeyondNoise = low > 0 || high < 0;
  // Tokens, cost and time are only reported in a comparison, not judged.
  if (!isBeyondNoise || !metric.higherIsBetter) {
    return "plain";
  }
  return change > 0 ? "good" : "bad";
}

/** Returns the row that compares one metric's two sides. */
function comparisonRow(metric, compared) {
  const change = valueText(metric.unit, compared.change, { signed: true });
  return [
    metric.name,
    valueText(metric.unit, compared.baseline),
    valueText(metric.unit, compared.now),
    html(`span.${toneOfChange(metric, compared)}`, change),
    intervalText(metric.unit, compared.interval, { signed: true }),
  ];
}

/** Says how large a drop in pass rate the comparison had too few samples to find. */
function couldMissNote(couldMiss) {
  const points = Math.max(1, Math.round(couldMiss * 100));
  return quiet(`A drop in pass rate of up to about ${points} points could have been missed.`);
}

/** Shows each metric of a comparison, under the titles of its two sides. */
function comparisonView({ metrics, couldMiss }, sideTitles) {
  const rows = Object.entries(metrics).map(([name, compared]) => {
    return comparisonRow(metricNamed(name), compared);
  });
  return [
    table(["Mean", ...sideTitles, "Change", "95% interval"], rows),
    couldMiss > 0 && couldMissNote(couldMiss),
  ];
}
