// The view `records` lists the stored records, a page at a time.

const RECORDS_PER_PAGE = 50;
const USER_ACTION_CHOICES = [["", "all"], "accept", "modify", "reject", ["none", "not reviewed"]];
const HAS_ERRORS_CHOICES = [
  ["", "all"],
  ["false", "valid"],
  ["true", "invalid"],
];

/** Makes the filters' controls. A new choice goes back to the first page. */
function recordFilters(query) {
  /** Makes the drop-down filter for one key of the query. */
  function dropDown(label, key, choices) {
    const control = select(choices, query[key], (value) => {
      goTo("records", { ...query, offset: null, [key]: value });
    });
    return field(label, control);
  }

  return html(
    "div.controls",
    dropDown("User's action", "userAction", USER_ACTION_CHOICES),
    dropDown("Answer", "hasErrors", HAS_ERRORS_CHOICES),
  );
}

/** Returns the cells of one record in the list. */
function recordCells(record) {
  const scores = Object.values(record.autoEval).map((part) => part?.score ?? NO_VALUE);
  return [
    link("record", { id: record.id }, dateText(record.timestamp)),
    actionBadge(record),
    clipped(askedOf(record), 160),
    scores.join(" / "),
    record.selfCorrection.attempts,
  ];
}

/** Links to the page before and the page after the one at `offset`, where there are such. */
function recordPager(query, offset, total) {
  const links = [];
  if (offset > 0) {
    const newerOffset = Math.max(0, offset - RECORDS_PER_PAGE);
    links.push(link("records", { ...query, offset: newerOffset }, "← Newer"));
  }
  const olderOffset = offset + RECORDS_PER_PAGE;
  if (olderOffset < total) {
    links.push(link("records", { ...query, offset: olderOffset }, "Older →"));
  }
  return html("p.tabs", links);
}

/** Says that a source has no record at all, and how to get some. */
function emptySourceCard(source) {
  if (source === "test") {
    return emptyCard("No run is imported.", "genesis-eval records import .genesis/runs");
  }
  return noRecordsCard();
}

/** Shows the page of records that the query's `source`, filters and `offset` select. */
async function recordsView(query) {
  const { source = "production", userAction, hasErrors } = query;
  const offset = Number(query.offset ?? 0);
  const wanted = { source, userAction, hasErrors, offset, limit: RECORDS_PER_PAGE };
  const { records, total } = await apiGet("eval/records", wanted);

  const heading = [sourceTabs("records", source), html("h1", "Records")];
  const isFiltered = Boolean(userAction || hasErrors);
  if (total === 0 && !isFiltered) {
    return [heading, emptySourceCard(source)];
  }
  const list = card(
    null,
    recordFilters(query),
    quiet(`${numberText(total)} records`),
    table(["Time", "Action", "Asked", "Scores", "Attempts"], records.map(recordCells)),
    recordPager(query, offset, total),
  );
  return [heading, list];
}

views.set("records", recordsView);
