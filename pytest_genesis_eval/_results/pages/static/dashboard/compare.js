// The view `compare` shows two runs or variants side by side. Its address gives each of the two
// sides, `old` and `new`, as a key: "RUN:SUITE".

/** Returns the key of an entry in the list of runs. */
function sideKey({ run, suite }) {
  return `${run}:${suite}`;
}

/** Returns the run and the suite that a key names. */
function parseSideKey(key) {
  const [run, suite] = key.split(":");
  return { run, suite };
}

/** Returns both sides' keys. By default they are the latest run and its suite's run before. */
function chosenSideKeys(query, runs) {
  const [latest, ...earlier] = runs;
  const previous = earlier.find((run) => run.path === latest.path) ?? earlier[0];
  return { old: query.old ?? sideKey(previous), new: query.new ?? sideKey(latest) };
}

/** Makes the two drop-down lists that choose the sides. */
function sidePickers(runs, keys) {
  const choices = runs.map((run) => {
    return [sideKey(run), `${dateText(run.startedAt)} ${suiteName(run)}: ${run.verdict}`];
  });

  /** Makes the list for one side. */
  function picker(label, side) {
    const control = select(choices, keys[side], (key) => goTo("compare", { ...keys, [side]: key }));
    return field(label, control);
  }

  return html("div.controls", picker("A", "old"), picker("B", "new"));
}

/** Lists the metrics that are worse on the new side, or says that none is. */
function worseMetricsView(worse) {
  if (worse.length === 0) {
    return html("p", "No metric is worse in B beyond noise.");
  }
  return bulletList(worse, "ul.bad");
}

/** Compares the two sides' metrics. */
function comparedMetricsCard({ comparison, worse }) {
  if (!comparison.cases) {
    return emptyCard("These have no unedited case in common.");
  }
  return card(null, worseMetricsView(worse), comparisonView(comparison, ["A", "B"]));
}

/** Shows how a case did on one side, as a link to it, above a typical answer. */
function sideCell(side, caseId, { status, passes, answer }) {
  return [
    link("case", { ...side, id: caseId }, badge(status), ` ${passes}`),
    html("pre.short", answer),
  ];
}

/** Lists the cases that both sides measured. */
function comparedCasesCard(pairs, oldSide, newSide) {
  /** Returns the cells of one case. */
  function cellsOf(pair) {
    return [
      [pair.id, pair.changed && html("div", badge("changed"))],
      sideCell(oldSide, pair.id, pair.old),
      sideCell(newSide, pair.id, pair.new),
    ];
  }

  const changedCount = pairs.filter((pair) => pair.changed).length;
  return card(
    `${numberText(changedCount)} of ${numberText(pairs.length)} cases changed`,
    quiet("Nothing is redrawn here, so one changed case may be noise."),
    html("div.pairs", longTable(["Case", "A", "B"], pairs, cellsOf)),
  );
}

/** Compares the sides that the query's `old` and `new` name. */
async function compareView(query) {
  const runs = await apiGet("dashboard/runs");
  if (runs.length < 2) {
    const text = "Comparing takes two runs, or two variants.";
    return emptyCard(text, "pytest cases --genesis-variant default,NAME");
  }
  const keys = chosenSideKeys(query, runs);
  const oldSide = parseSideKey(keys.old);
  const newSide = parseSideKey(keys.new);
  const compared = await apiGet("dashboard/compare", {
    old: oldSide.run,
    old_suite: oldSide.suite,
    new: newSide.run,
    new_suite: newSide.suite,
  });
  return [
    html("h1", "Compare"),
    sidePickers(runs, keys),
    comparedMetricsCard(compared),
    comparedCasesCard(compared.cases, oldSide, newSide),
  ];
}

views.set("compare", compareView);
