// The view `records` lists the stored records, a page at a time.

import { link } from "../shared/addresses.js";
import { html } from "../shared/dom.js";
import { NO_VALUE, dateText, joinPresent, numberText } from "../shared/formats.js";
import { metricNamed } from "../shared/metrics.js";
import { badge, card, emptyCard, quiet, table } from "../shared/widgets.js";
import { apiGet } from "./api.js";
import { actionBadge, noRecordsCard, sourceTabs } from "./parts.js";
import { readRecordFilters, recordFiltersForm } from "./record-filters.js";

const RECORDS_PER_PAGE = 50;
const LISTED_SCORES = ["correctness", "intentMatch", "quality"].map(metricNamed);

/** Shows what a record asked, and under it who asked and what else is known. */
function askedCell({ asked, user, variant, attempts, reviewers }) {
  const facts = [
    user,
    variant && `variant ${variant}`,
    attempts > 1 && `${attempts} attempts`,
    reviewers.length > 0 && `labelled by ${reviewers.join(", ")}`,
  ];
  return [asked, html("small.quiet", joinPresent(facts, " · "))];
}

/** Shows what the user did with an answer, or for a test's sample whether it passed. */
function judgementCell(record, source) {
  if (record.answer === "error") {
    return NO_VALUE;
  }
  if (source === "test") {
    return record.passed == null ? NO_VALUE : badge(record.passed ? "passed" : "failed");
  }
  return actionBadge(record);
}

/** Makes the table of one page of records. */
function recordsTable(records, source) {
  const headers = [
    "Time",
    "Asked",
    "Answer",
    source === "test" ? "Result" : "User's action",
    "Mean score",
    ...LISTED_SCORES.map((metric) => metric.title),
  ];
  const rows = records.map((record) => [
    link("record", { id: record.id }, dateText(record.timestamp)),
    askedCell(record),
    badge(record.answer),
    judgementCell(record, source),
    record.meanScore == null ? NO_VALUE : numberText(record.meanScore),
    ...LISTED_SCORES.map((metric) => record.scores[metric.name] ?? NO_VALUE),
  ]);
  return html("div.record-list", table(headers, rows));
}

/** Says how many records were found, and how many of them failed or await a user's review. */
function foundFacts({ total, errored, notReviewed, hasMore }, source) {
  if (hasMore) {
    return quiet(`More than ${numberText(total)} records`);
  }
  const facts = [
    total === 1 ? "1 record" : `${numberText(total)} records`,
    errored > 0 && `${numberText(errored)} with an error`,
    source === "production" && notReviewed > 0 && `${numberText(notReviewed)} not reviewed`,
  ];
  return quiet(joinPresent(facts, " · "));
}

/** Links to the page before and the page after the one at `offset`, where there are such. */
function recordPager(query, offset, { records, total }) {
  if (records.length === total) {
    return null;
  }
  if (records.length === 0) {
    return html("p", "The list ends before this page. ", link("records", query, "Newest records"));
  }
  const newerOffset = Math.max(0, offset - RECORDS_PER_PAGE) || null;
  const end = offset + records.length;
  return html(
    "p.tabs",
    offset > 0 && link("records", { ...query, offset: newerOffset }, "← Newer"),
    html("span.quiet", `${numberText(offset + 1)} to ${numberText(end)}`),
    end < total && link("records", { ...query, offset: end }, "Older →"),
  );
}

/** Says that a source has no record at all, and how to get some. */
export function emptySourceCard(source) {
  if (source === "test") {
    return emptyCard("No run is imported.", "genesis-eval records import .genesis/runs");
  }
  return noRecordsCard();
}

/** Shows the page of records that the query's `source`, filters and `offset` select. */
export async function recordsView(wholeQuery) {
  const { source = "production", offset: writtenOffset = "0", ...query } = wholeQuery;
  const filters = readRecordFilters(query);
  const offset = /^\d{1,15}$/.test(writtenOffset) ? Number(writtenOffset) : 0;
  const wanted = { ...filters.values, source, offset, limit: RECORDS_PER_PAGE };
  const found = await apiGet("dashboard/records", wanted);

  const heading = [
    sourceTabs("records", source),
    html("h1", "Records"),
    filters.problems.map((problem) => html("p.warn", { role: "alert" }, problem)),
  ];
  if (found.total === 0 && Object.keys(filters.values).length === 0) {
    return [heading, emptySourceCard(source)];
  }
  const list = card(
    null,
    found.total === 0 ? html("p", "No record meets these filters.") : foundFacts(found, source),
    found.records.length > 0 && recordsTable(found.records, source),
    recordPager({ source, ...filters.written }, offset, found),
  );
  return [heading, card(null, recordFiltersForm(source, filters, found)), list];
}
