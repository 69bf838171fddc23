// The overview, and the list of runs. Test runs and production are never mixed.

const NO_RUNS = () => empty("No run yet. Runs on this machine appear here by themselves:", "pytest cases -n auto");
const NO_RECORDS = () =>
  card(null, h("p", "No production record yet. Try a request in the ", link("playground", {}, "playground"), ", call EvalSDK, or run:"), h("pre", "genesis-eval records import FOLDER"));
const sourceTabs = (view, current) =>
  h("div.tabs", [["test", "Test runs"], ["production", "Production"]].map(([source, title]) => h("a", { href: address(view, { source }), "aria-current": source === current && "true" }, title)));

const trendCard = (name, over, points) => {
  const chart = trend(name, points.map((p) => ({ ...p, value: p.metrics[name], interval: p.intervals[name] })));
  return chart && card(`${HEADLINES[name]}, by ${over}`, chart);
};

async function testOverview() {
  const [runs, served] = await Promise.all([api("dashboard/runs"), api("dashboard/suite")]);
  if (!runs.length) return NO_RUNS();
  const own = runs.filter((run) => run.path === served.path && !run.variant && run.whole);
  const latest = own[0] ?? runs[0];
  const suite = (await source.run(latest.run)).suites[latest.suite];
  const points = own.toReversed().map((run) => ({
    ...run,
    label: when(run.startedAt),
    blocked: run.verdict === "fail",
    href: address("run", { run: run.run, suite: run.suite }),
  }));
  return [
    h("h1", suiteName(suite), " ", badge(latest.verdict)),
    quiet(link("run", { run: latest.run, suite: latest.suite }, `The run of ${when(latest.startedAt)}`), `: ${count(suite.counts.cases)} cases on ${suite.model}`),
    tiles(suite),
    adviceView(suite),
    grid(["passRate", "firstShotCorrectness"].map((name) => trendCard(name, "run", points))),
    breakdowns(suite),
  ];
}

function experimentView({ variants, comparisons }) {
  const percent = (value, signed) => metricText("passRate", value, signed);
  const rows = Object.entries(variants).map(([name, arm]) => [name, count(arm.users), count(arm.records), percent(arm.userAcceptanceRate)]);
  const verdict = ({ a, b, difference, interval, winner }) =>
    h("p", h("strong", winner ? `${winner} is better. ` : "No clear winner. "), `${b} less ${a}: ${percent(difference, true)} (${intervalText("passRate", interval, true)})`);
  return card("Experiment", table(["Variant", "Users", "Records", "Accepted, by user"], rows), comparisons.map(verdict));
}

async function productionOverview() {
  const [stats, days] = await Promise.all([api("eval/stats"), api("dashboard/days")]);
  if (!stats.totalRecords) return NO_RECORDS();
  const scores = Object.entries(stats.scores);
  const asSuite = {
    ...stats,
    ...stats.errorAnalysis,
    metrics: { ...stats, ...stats.selfCorrection, ...stats.performance, ...Object.fromEntries(scores.map(([n, s]) => [n, s.mean])), passRate: null },
    erroredSamples: stats.errored,
    attempts: stats.selfCorrection.attempts,
    scoreBuckets: Object.fromEntries(scores.map(([name, score]) => [name, score.buckets])),
  };
  return [
    h("h1", "Production"),
    quiet(`${count(stats.totalRecords)} records from ${when(stats.timeRange.start)} to ${when(stats.timeRange.end)}; ${count(stats.notReviewed)} not reviewed`),
    tiles(asSuite),
    stats.experiment && experimentView(stats.experiment),
    adviceView(asSuite),
    grid(["userAcceptanceRate", "validRate"].map((name) => trendCard(name, "day", days))),
    breakdowns(asSuite),
  ];
}

views.set("overview", async ({ source = "test" }) => [sourceTabs("overview", source), await (source === "test" ? testOverview() : productionOverview())]);

views.set("runs", async () => {
  const runs = await api("dashboard/runs");
  const row = (run) => [
    link("run", { run: run.run, suite: run.suite }, when(run.startedAt)),
    badge(run.verdict),
    suiteName(run),
    count(run.counts.cases),
    metricText("passRate", run.metrics.passRate),
    run.model,
    [run.git.branch, run.git.commit?.slice(0, 8)].filter(Boolean).join(" "),
  ];
  return [h("h1", "Runs"), runs.length ? card(null, longTable(["Started", "Gate", "Suite", "Cases", "Pass rate", "Model", "Commit"], runs, row)) : NO_RUNS()];
});
