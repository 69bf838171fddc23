// The view `runs` lists the runs, newest first. A run of several suites has an entry for each.

/** Returns the query that names an entry's run and suite. */
function runQuery({ run, suite }) {
  return { run, suite };
}

/** Returns the cells of one entry in the list of runs. */
function runCells(run) {
  return [
    link("run", runQuery(run), dateText(run.startedAt)),
    badge(run.verdict),
    suiteName(run),
    numberText(run.counts.cases),
    valueText(PASS_RATE.unit, run.metrics[PASS_RATE.name]),
    run.model,
    joinPresent([run.git.branch, shortCommit(run.git)], " "),
  ];
}

/** Shows the list of runs. */
async function runsView() {
  const runs = await apiGet("dashboard/runs");
  const heading = html("h1", "Runs");
  if (runs.length === 0) {
    return [heading, noRunsCard()];
  }
  const headers = ["Started", "Gate", "Suite", "Cases", PASS_RATE.title, "Model", "Commit"];
  return [heading, card(null, longTable(headers, runs, runCells))];
}

views.set("runs", runsView);
