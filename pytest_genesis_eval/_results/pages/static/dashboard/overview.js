// The view `overview` sums up either the test runs or production. The two are never mixed.

/** Charts one metric over the periods that measured it, if any did. */
function trendCard(metric, periods) {
  const measured = periods.filter((period) => period.metrics[metric.name] != null);
  if (measured.length === 0) {
    return null;
  }
  const points = measured.map(({ label, href, blocked, metrics, intervals }) => {
    return { label, href, blocked, value: metrics[metric.name], interval: intervals[metric.name] };
  });
  return card(`${metric.title}, ${metric.trend}`, trendChart(metric, points));
}

/**
 * Charts the metrics whose `trend` is this one. A period is a run or a day, with its `label`,
 * `metrics` and `intervals`. The oldest comes first.
 */
function trendsView(trend, periods) {
  const charted = HEADLINE_METRICS.filter((metric) => metric.trend === trend);
  return grid(charted.map((metric) => trendCard(metric, periods)));
}

/** Turns an entry of the list of runs into a period of a trend. */
function periodOfRun(run) {
  return {
    label: dateText(run.startedAt),
    href: address("run", runQuery(run)),
    blocked: run.verdict === "fail",
    metrics: run.metrics,
    intervals: run.intervals,
  };
}

/** Sums up the served suite's latest whole run, or else the latest run of any kind. */
async function testOverview() {
  const [runs, served] = await Promise.all([apiGet("dashboard/runs"), apiGet("dashboard/suite")]);
  if (runs.length === 0) {
    return noRunsCard();
  }
  const comparable = runs.filter((run) => run.path === served.path && !run.variant && run.whole);
  const latest = comparable[0] ?? runs[0];
  const outline = await runStore.outline(latest.run);
  const suite = outline.suites[latest.suite];
  const runLink = link("run", runQuery(latest), `The run of ${dateText(latest.startedAt)}`);
  return [
    html("h1", suiteName(suite), " ", badge(latest.verdict)),
    quiet(runLink, `: ${numberText(suite.counts.cases)} cases on ${suite.model}`),
    tilesView(suite),
    adviceCard(suite),
    trendsView("by run", comparable.toReversed().map(periodOfRun)),
    breakdownsView(suite),
  ];
}

/** Puts production's statistics into the shape that a suite has in the artifact. */
function statsAsSuite(stats) {
  // The server gives the rates at the top level, and the other metrics in groups.
  const metrics = { ...stats, ...stats.selfCorrection, ...stats.performance };
  const scoreBuckets = {};
  for (const [name, score] of Object.entries(stats.scores)) {
    metrics[name] = score.mean;
    scoreBuckets[name] = score.buckets;
  }
  metrics[PASS_RATE.name] = null; // Production has no tile for it.
  return {
    metrics,
    scoreBuckets,
    intervals: stats.intervals,
    targets: stats.targets,
    advice: stats.advice,
    erroredSamples: stats.errored,
    attempts: stats.selfCorrection.attempts,
    topErrors: stats.errorAnalysis.topErrors,
  };
}

/** Says how many records production has, from when, and how many nobody reviewed. */
function productionFacts({ totalRecords, timeRange, notReviewed }) {
  const period = `from ${dateText(timeRange.start)} to ${dateText(timeRange.end)}`;
  const records = `${numberText(totalRecords)} records ${period}`;
  return quiet(`${records}; ${numberText(notReviewed)} not reviewed`);
}

/** Sums up all of production's records. */
async function productionOverview() {
  const [stats, days] = await Promise.all([apiGet("eval/stats"), apiGet("dashboard/days")]);
  if (!stats.totalRecords) {
    return noRecordsCard();
  }
  const suite = statsAsSuite(stats);
  return [
    html("h1", "Production"),
    productionFacts(stats),
    tilesView(suite),
    experimentCards(stats),
    adviceCard(suite),
    trendsView("by day", days),
    breakdownsView(suite),
  ];
}

/** Shows the overview of the query's `source`. */
async function overviewView({ source = "test" }) {
  const overview = source === "test" ? await testOverview() : await productionOverview();
  return [sourceTabs("overview", source), overview];
}

views.set("overview", overviewView);
