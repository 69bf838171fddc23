// The view `run` shows one suite of one run. It reads from `runStore`, which is the server in the
// dashboard, and the data inside the page in the one-file report.

const GATE_EXPLANATIONS = {
  fail: "The merge is blocked.",
  incomplete: "Some cases were not measured, so this is no pass.",
  "no-baseline": "Nothing blocks, but nothing was compared with a baseline.",
  partial: "Nothing blocks in this selection; the suite test needs every case.",
  pass: "The merge is not blocked.",
};
const BLOCKERS_AT_FIRST = 10;
const ERRORS_SHOWN = 3;
const IMPROVED_SHOWN = 20;

/** Returns a suite's path, with its variant if it has one. */
function suiteName({ path, variant }) {
  return variant ? `${path} [${variant}]` : path;
}

/** Returns the start of a run's commit hash, if the run has one. */
function shortCommit(git) {
  return git.commit?.slice(0, 8);
}

/** Shows what blocks the merge and why, if anything does. */
function blockersView(suite, query) {
  const blockers = suite.gate.blocks;
  if (blockers.length === 0) {
    return null;
  }
  const rowsById = new Map(suite.cases.map((row) => [row.id, row]));

  /** Returns a blocker's cells. One that is a case of this run links to it. */
  function cellsOf({ kind, name, title, reason }) {
    const namesCase = kind !== "metric" && kind !== "limit";
    if (!namesCase || !rowsById.has(name)) {
      return [title ?? name, reason];
    }
    const { description, why } = rowsById.get(name);
    return [
      [caseLink(query, name), description && html("div.quiet", description)],
      [reason, why && html("div.quiet", why)],
    ];
  }

  return longTable(["Blocked by", "Why"], blockers, cellsOf, BLOCKERS_AT_FIRST);
}

/** Shows the first few different errors that kept cases from being measured. */
function caseErrorsView(suite) {
  const errored = suite.cases.filter((row) => row.gate.outcome === "error");
  const messages = new Set(errored.map((row) => row.why));
  return [...messages].slice(0, ERRORS_SHOWN).map((message) => html("pre", message));
}

/** Links to the first cases that do better than in the baseline, if any do. */
function improvedView(suite, query) {
  const { improved } = suite.gate;
  if (improved.length === 0) {
    return null;
  }
  const links = improved.slice(0, IMPROVED_SHOWN).map((caseId) => [caseLink(query, caseId), " "]);
  return html("p", "Improved: ", links);
}

/** Gives the command that accepts this run as the baseline, where that would settle the gate. */
function baselineHint(suite) {
  const wouldHelp = ["fail", "no-baseline"].includes(suite.gate.verdict);
  if (!wouldHelp || suite.isGone || suite.variant || suite.basis.amongVariants) {
    return null;
  }
  const command = `pytest ${suite.path} --genesis-update-baseline`;
  return quiet("To accept this as the baseline: ", html("code", command));
}

/** Shows what the gate decided, and why. */
function gateCard(suite, query) {
  const decision = suite.gate.verdict;
  const { incompleteBecause } = suite.gate;
  return html(
    `section.card.verdict.${toneOf(decision)}`,
    html("h1", `Gate: ${decision}. ${GATE_EXPLANATIONS[decision]}`),
    incompleteBecause && html("p", `${incompleteBecause}.`),
    blockersView(suite, query),
    caseErrorsView(suite),
    improvedView(suite, query),
    baselineHint(suite),
  );
}

/** Links to each of a run's suites, if it has more than one. */
function suiteTabs(run, query) {
  if (run.suites.length <= 1) {
    return null;
  }
  const tabs = run.suites.map((suite, index) => {
    const title = [suiteName(suite), " ", badge(suite.gate.verdict)];
    return link("run", { run: query.run, suite: index }, title);
  });
  return html("div.tabs", tabs);
}

/** Says what was run, when, at which commit, and with how many calls. */
function runFacts(run, suite) {
  const { live, replayed } = suite.calls;
  const facts = [
    `${suiteName(suite)} on ${suite.model}`,
    dateText(run.startedAt),
    run.git.branch,
    shortCommit(run.git),
    `${numberText(live)} live and ${numberText(replayed)} replayed calls`,
  ];
  return quiet(joinPresent(facts, " · "));
}

/** Names the datasets that a suite's cases come from, if any do. */
function datasetsView(suite) {
  const names = [...new Set(suite.cases.map(datasetText))].filter(Boolean);
  if (names.length === 0) {
    return null;
  }
  return quiet(names.length === 1 ? "Dataset: " : "Datasets: ", names.join("; "));
}

/** Shows how two variants did on the same cases. */
function contestCard({ a: first, b: second, winner, won, lost, comparison }) {
  const outcome = winner ? `${winner} is better` : "no clear winner";
  return card(
    `${first} against ${second}: ${outcome}`,
    html("p", `${second} won ${won.length} cases and lost ${lost.length}.`),
    comparisonView(comparison, [first, second]),
  );
}

/** Compares a suite with its baseline, if they have a case in common. */
function baselineCard(suite) {
  const { comparison } = suite.gate;
  if (!comparison?.cases) {
    return null;
  }
  return card("Against the baseline", comparisonView(comparison, ["Baseline", "Now"]));
}

/** Makes a place that lists the flakiest cases, if there are any, once the history has come. */
function flakiestView(query, pendingHistory) {
  const place = html("div");
  pendingHistory?.then(({ marks, flakiest }) => {
    if (flakiest.length === 0) {
      return;
    }
    const rows = flakiest.map(([caseId, changeCount]) => {
      return [caseLink(query, caseId), changeCount, historyView(marks[caseId])];
    });
    const list = table(["Case", "Changes of status", "History"], rows);
    replaceContent(place, card("Flakiest cases, under one prompt", list));
  });
  return place;
}

/** Shows the suite that the query's `run` and `suite` name. Its other keys filter the cases. */
async function runView(query) {
  const run = await runStore.outline(query.run);
  const suite = run.suites[query.suite ?? 0];
  if (!suite) {
    const text = "This run has no such suite: its cases could not be collected.";
    return emptyCard(text, "genesis-eval check");
  }
  const pendingHistory = runStore.history?.(query);
  const contests = run.contests.filter((contest) => contest.path === suite.path);
  return [
    suiteTabs(run, query),
    gateCard(suite, query),
    runFacts(run, suite),
    datasetsView(suite),
    tilesView(suite),
    contests.map(contestCard),
    baselineCard(suite),
    caseListCard(suite, query, pendingHistory),
    flakiestView(query, pendingHistory),
    adviceCard(suite),
    breakdownsView(suite),
  ];
}

views.set("run", runView);
