// The view `record` shows one stored record.

import { link } from "../shared/addresses.js";
import { html } from "../shared/dom.js";
import { dateText, joinPresent, valueText } from "../shared/formats.js";
import { messagesView, outcomeView } from "../shared/sample.js";
import { card, quiet } from "../shared/widgets.js";
import { apiGet, recordPath } from "./api.js";
import { actionBadge, requestView } from "./parts.js";
import { promoteView } from "./promotion.js";

/** Says where a record is from, when it was made, and how long its review took. */
function recordFacts(record) {
  const { source, timestamp, model, variant, context, reviewDuration } = record;
  const facts = [source, dateText(timestamp), model];
  facts.push(variant && `variant ${variant}`, context.userId && `user ${context.userId}`);
  if (reviewDuration != null) {
    facts.push(`reviewed in ${valueText("ms", reviewDuration)}`);
  }
  return quiet(joinPresent([...facts, `id ${record.id}`], " · "));
}

/** Shows the record that the query's `id` names. */
export async function recordView(query) {
  const record = await apiGet(recordPath(query.id));
  const scoreLink = link("annotate", { source: record.source, id: query.id }, "Score this record");
  const hasBadge = record.source === "production" || record.error; // No user reviews a test.
  return [
    html("h1", "Record ", hasBadge && actionBadge(record)),
    recordFacts(record),
    card("Asked", requestView(record), messagesView(record.messages)),
    card(null, outcomeView(record)),
    card(null, promoteView(record), !record.error && html("p", scoreLink)),
  ];
}
