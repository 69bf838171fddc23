// A run and its cases. `source` is the server, or the data inside a one-file report.

const VERDICTS = {
  fail: "The merge is blocked.",
  incomplete: "Some cases were not measured, so this is no pass.",
  "no-baseline": "Nothing blocks, but nothing was compared with a baseline.",
  partial: "Nothing blocks in this selection; the suite test needs every case.",
  pass: "The merge is not blocked.",
};
const suiteName = (suite) => suite.path + (suite.variant ? ` [${suite.variant}]` : "");
const caseLink = (at, id) => link("case", { run: at.run, suite: at.suite, id }, id);
const passesOf = (row) => `${row.passes} of ${row.samples}`;

function verdictView(suite, at) {
  const { verdict, blocks, improved } = suite.gate;
  const rows = new Map(suite.cases.map((row) => [row.id, row]));
  const block = ({ kind, name, reason }) => {
    const row = ["case", "lapsed"].includes(kind) && rows.get(name);
    return [row ? caseLink(at, name) : name, [reason, row?.why && h("div.quiet", row.why)]];
  };
  const errors = [...new Set(suite.cases.filter((row) => row.gate.outcome === "error").map((row) => row.why))];
  return h(
    `section.card.verdict.${toneOf(verdict)}`,
    h("h1", `Gate: ${verdict}. ${VERDICTS[verdict]}`),
    blocks.length > 0 && longTable(["Blocked by", "Why"], blocks, block, 10),
    errors.slice(0, 3).map((message) => h("pre", message)),
    improved.length > 0 && h("p", "Improved: ", improved.slice(0, 20).map((id) => [caseLink(at, id), " "])),
    ["fail", "no-baseline"].includes(verdict) && !suite.variant && !suite.basis.amongVariants && quiet("To accept this as the baseline: ", h("code", `pytest ${suite.path} --genesis-update-baseline`)),
  );
}

/** One mark a run, oldest first: P, F, E or a space. */
function historyView(marks) {
  const names = { P: "passed", F: "failed", E: "errored" };
  const label = `passed ${marks.split("P").length - 1} of ${marks.replaceAll(" ", "").length} runs`;
  const mark = (letter) => h(`i.${toneOf(names[letter])}`, { P: "●", F: "✕", E: "!" }[letter] ?? "·");
  return h("span.history", { role: "img", "aria-label": label, title: label }, [...marks.slice(-12)].map(mark));
}

function casesView(suite, query, past) {
  const list = h("div");
  const order = { failed: 0, error: 1, xfail: 2, passed: 3, skipped: 4 };
  const cases = suite.cases.toSorted((a, b) => order[a.gate.outcome] - order[b.gate.outcome]);
  let marks = {};
  const toRow = (row) => [
    caseLink(query, row.id),
    [badge(row.gate.outcome === "failed" ? "blocks" : row.status), row.samples > 1 && h("small", ` ${passesOf(row)}`)],
    row.category ?? "",
    [row.asked, h("div.quiet", [row.gate.reason, row.why].filter(Boolean).join(": "))],
    past ? historyView(marks[row.id] ?? "") : "",
  ];
  const draw = () => {
    const text = (query.text ?? "").toLowerCase();
    const found = cases.filter(
      (row) =>
        (!query.status || row.status === query.status || (query.status === "blocks" && row.gate.outcome === "failed")) &&
        (!query.category || row.category === query.category) &&
        (!query.tag || row.tags.includes(query.tag)) &&
        `${row.id} ${row.asked} ${row.why}`.toLowerCase().includes(text),
    );
    const headers = ["Case", "Status", "Category", "Asked", past ? "History" : ""];
    replace(list, h("p.quiet", { role: "status" }, `${count(found.length)} of ${count(cases.length)} cases`), longTable(headers, found, toRow));
  };
  const set = (key) => (value) => {
    query[key] = value;
    history.replaceState(null, "", address("run", query));
    draw();
  };
  const choice = (label, key, options) => field(label, select([["", "all"], ...options], query[key], set(key)));
  past?.then((found) => ((marks = found.marks), draw()));
  draw();
  const search = h("input", { type: "search", value: query.text, oninput: (event) => set("text")(event.target.value) });
  const filters = [
    choice("Status", "status", ["blocks", "failed", "errored", "passed", "skipped"]),
    choice("Category", "category", Object.keys(suite.byCategory)),
    choice("Tag", "tag", Object.keys(suite.byTag)),
    field("Text", search),
  ];
  return card("Cases", h("div.controls", filters), list);
}

function flakiestView(at, past) {
  const place = h("div");
  past?.then(({ marks, flakiest }) => {
    const rows = flakiest.map(([id, flips]) => [caseLink(at, id), flips, historyView(marks[id])]);
    if (rows.length) replace(place, card("Flakiest cases, under one prompt", table(["Case", "Changes of status", "History"], rows)));
  });
  return place;
}

function contestView({ a, b, winner, won, lost, comparison }) {
  const verdict = winner ? `${winner} is better` : "no clear winner";
  return card(`${a} against ${b}: ${verdict}`, h("p", `${b} won ${won.length} cases and lost ${lost.length}.`), comparisonView(comparison, [a, b]));
}

views.set("run", async (query) => {
  const run = await source.run(query.run);
  const suite = run.suites[query.suite ?? 0];
  if (!suite) return empty("This run has no such suite: its cases could not be collected.", "genesis-eval check");
  const past = source.history?.(query);
  const { comparison } = suite.gate;
  const about = [`${suiteName(suite)} on ${suite.model}`, when(run.startedAt), run.git.branch, run.git.commit?.slice(0, 8), `${count(suite.calls.live)} live and ${count(suite.calls.replayed)} replayed calls`];
  return [
    run.suites.length > 1 && h("div.tabs", run.suites.map((other, index) => link("run", { run: query.run, suite: index }, suiteName(other), " ", badge(other.gate.verdict)))),
    verdictView(suite, query),
    quiet(about.filter(Boolean).join(" · ")),
    tiles(suite),
    run.contests.filter((contest) => contest.path === suite.path).map(contestView),
    comparison?.cases > 0 && card("Against the baseline", comparisonView(comparison, ["Baseline", "Now"])),
    casesView(suite, query, past),
    flakiestView(query, past),
    adviceView(suite),
    breakdowns(suite),
  ];
});

views.set("case", async (query) => {
  const found = await source.case(query);
  const { baseline, samples, redraws } = found;
  const failing = samples.find((sample) => sample.passed === false);
  const opened = failing ?? samples[0];
  const sample = (title) => (record, index) => {
    const status = record.error ? "errored" : record.passed ? "passed" : "failed";
    return h("details.card", { open: record === opened }, h("summary", `${title} ${index + 1} `, badge(status)), recordView(record));
  };
  const passes = baseline?.samples.filter((old) => old.passed).length;
  const marks = h("span");
  source.history?.(query).then((past) => past.marks[found.id].length > 1 && replace(marks, " ", historyView(past.marks[found.id])));
  return [
    h("p", link("run", { run: query.run, suite: query.suite }, "← The run")),
    h("h1", found.id, " ", badge(found.gate.outcome === "failed" ? "blocks" : found.status), marks),
    quiet([`${found.file}:${found.line}`, found.gate.reason].filter(Boolean).join(" · ")),
    card("Asked", opened && h("pre", askedOf(opened)), messagesView(found.messages)),
    found.error && !samples.length && h("pre.bad", found.error.message),
    failing && passes > 0 && card(`From the baseline's answer, which passed ${passes} of ${baseline.samples.length}`, diffView(parsedOrText(baseline.answer), answerOf(failing))),
    samples.map(sample("Sample")),
    redraws.map(sample("Redraw")),
  ];
});
