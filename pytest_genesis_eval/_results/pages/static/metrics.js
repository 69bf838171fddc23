// Headline metrics and their breakdowns, in the shape that a suite has in the artifact.

const HEADLINES = {
  userAcceptanceRate: "Accepted by users",
  e2eSuccessRate: "Valid and accepted",
  passRate: "Pass rate",
  validRate: "Valid",
  firstShotCorrectness: "Valid at first",
  correctionSuccessRate: "Corrected",
  p90: "Latency, p90",
};

function tiles({ metrics, intervals, targets, erroredSamples }) {
  const tile = ([name, title]) => {
    const [value, target] = [metrics[name], targets[name]];
    const met = isRate(name) ? value > target : value <= target;
    return h(
      "div.tile",
      { title: name },
      h("span.quiet", title),
      h("strong", metricText(name, value)),
      intervals[name] && h("small.quiet", intervalText(name, intervals[name]), erroredSamples > 0 && `; ${count(erroredSamples)} errored`),
      target != null && h(`small.${met ? "good" : "bad"}`, `${met ? "Met" : "Missed"}: ${isRate(name) ? "above" : "at most"} ${metricText(name, target)}`),
    );
  };
  return h("div.tiles", Object.entries(HEADLINES).filter(([name]) => metrics[name] != null).map(tile));
}

const adviceView = ({ advice }) => advice.length > 0 && card("Advice", h("ul", advice.map((line) => h("li", line))));

function breakdowns({ metrics, attempts, scoreBuckets, topErrors, labels }) {
  const usage = ["meanTime", "p50", "p90", "p99", "totalTokens", "cost"];
  const scored = Object.entries(scoreBuckets).filter(([name]) => metrics[name] != null);
  const byLabel = Object.entries(labels?.byLabel ?? {});
  return [
    grid(
      card("Attempts", bars(attempts)),
      card("Latency and cost", table(["Metric", "Value"], usage.map((n) => [n, metrics[n] == null ? "unknown" : metricText(n, metrics[n])]))),
    ),
    topErrors.length > 0 && card("Top errors", table(["Times", "Error"], topErrors.map((e) => [count(e.count), e.error]))),
    grid(scored.map(([name, buckets]) => card(`${name}: mean ${metricText(name, metrics[name])}`, bars(buckets)))),
    labels &&
      grid(
        card("Labels", table(["Label", "Precision", "Recall"], byLabel.map(([name, s]) => [name, metricText("passRate", s.precision), metricText("passRate", s.recall)]))),
        card("Confusions", table(["Expected", "Answered", "Cases"], labels.confusions.map((c) => [c.expected, c.answered, count(c.cases)]))),
      ),
  ];
}

function comparisonView({ metrics, couldMiss }, sides) {
  const row = ([name, change]) => {
    const sure = change.interval[0] > 0 || change.interval[1] < 0;
    const tone = !sure || ["totalTokens", "cost", "time"].includes(name) ? "plain" : change.change > 0 ? "good" : "bad";
    const difference = h(`span.${tone}`, metricText(name, change.change, true));
    return [name, metricText(name, change.baseline), metricText(name, change.now), difference, intervalText(name, change.interval, true)];
  };
  return [
    table(["Mean", ...sides, "Change", "95% interval"], Object.entries(metrics).map(row)),
    couldMiss > 0 && quiet(`A drop in pass rate of up to about ${Math.max(1, Math.round(couldMiss * 100))} points could have been missed.`),
  ];
}
