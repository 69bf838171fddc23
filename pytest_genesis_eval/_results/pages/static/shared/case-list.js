// This script shows a run's cases as a list with filters. A `row` is a CaseRow of `outline.py`.

/** The gate's outcomes in the order of the list, with what needs attention first. */
const OUTCOME_RANKS = { failed: 0, error: 1, xfail: 2, passed: 3, skipped: 4 };
const STATUS_CHOICES = ["blocks", "failed", "errored", "passed", "skipped"];

/** Makes a link to a case of the run and the suite that a query names. */
function caseLink({ run, suite }, caseId) {
  return link("case", { run, suite, id: caseId }, caseId);
}

/** Returns the name and version of a case's dataset, which is empty if it is in none. */
function datasetText({ dataset }) {
  if (!dataset) {
    return "";
  }
  return joinPresent([dataset.name, dataset.version && `version ${dataset.version}`], ", ");
}

/** Says whether a case blocks the merge. One that only failed may not. */
function blocksMerge(row) {
  return row.gate.outcome === "failed";
}

/** Shows that a case blocks the merge, or else its status. */
function caseBadge(row) {
  return badge(blocksMerge(row) ? "blocks" : row.status);
}

/** Says whether a case has one of the statuses that the filter offers. */
function hasStatus(row, status) {
  return status === "blocks" ? blocksMerge(row) : row.status === status;
}

/** Says whether a case passes every filter that is set. */
function passesFilters(row, { status, category, tag, text = "" }) {
  if (status && !hasStatus(row, status)) {
    return false;
  }
  if (category && row.category !== category) {
    return false;
  }
  if (tag && !row.tags.includes(tag)) {
    return false;
  }
  const searched = [row.id, row.description, datasetText(row), row.asked, row.why].join(" ");
  return searched.toLowerCase().includes(text.toLowerCase());
}

/** Returns a case's cells in the list, apart from its history. */
function caseCells(row, query) {
  const passes = row.samples > 1 && html("small", ` ${row.passes} of ${row.samples}`);
  const reasons = joinPresent([row.gate.reason, row.why], ": ");
  return [
    [caseLink(query, row.id), row.description && html("div.quiet", row.description)],
    [caseBadge(row), passes],
    row.category ?? "",
    [row.asked, html("div.quiet", reasons)],
  ];
}

/** Makes the filters' controls, which call `setFilter` with a key of the query and its value. */
function caseFilters(suite, query, setFilter) {
  /** Makes a drop-down filter whose first choice lets every case through. */
  function dropDown(label, key, choices) {
    const control = select([["", "all"], ...choices], query[key], (value) => setFilter(key, value));
    return field(label, control);
  }

  const search = html("input", {
    type: "search",
    value: query.text,
    oninput: (event) => setFilter("text", event.target.value),
  });
  return html(
    "div.controls",
    dropDown("Status", "status", STATUS_CHOICES),
    dropDown("Category", "category", Object.keys(suite.byCategory)),
    dropDown("Tag", "tag", Object.keys(suite.byTag)),
    field("Text", search),
  );
}

/**
 * Shows a suite's cases, filtered by the query. The marks of earlier runs are filled in when
 * `pendingHistory` resolves; the one-file report has no such promise.
 */
function caseListCard(suite, query, pendingHistory) {
  const rows = suite.cases.toSorted((first, second) => {
    return OUTCOME_RANKS[first.gate.outcome] - OUTCOME_RANKS[second.gate.outcome];
  });
  const headers = ["Case", "Status", "Category", "Asked", pendingHistory ? "History" : ""];
  const list = html("div");
  let marksByCase = {};

  /** Returns all of a case's cells. */
  function cellsOf(row) {
    const historyCell = pendingHistory ? historyView(marksByCase[row.id] ?? "") : "";
    return [...caseCells(row, query), historyCell];
  }

  /** Lists the cases that pass the filters as they now are. */
  function drawList() {
    const found = rows.filter((row) => passesFilters(row, query));
    const tally = `${numberText(found.length)} of ${numberText(rows.length)} cases`;
    replaceContent(
      list,
      html("p.quiet", { role: "status" }, tally),
      longTable(headers, found, cellsOf),
    );
  }

  /** Applies a filter, and keeps it in the address so that a reload or a shared link has it. */
  function setFilter(key, value) {
    query[key] = value;
    rewriteAddress("run", query);
    drawList();
  }

  pendingHistory?.then(({ marks }) => {
    marksByCase = marks;
    drawList();
  });
  drawList();
  return card("Cases", caseFilters(suite, query, setFilter), list);
}
