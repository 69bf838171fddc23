// Stored records, and turning one into a case.

const PAGE_SIZE = 50;
const actionBadge = (record) => badge(record.error ? "error" : (record.userAction ?? "not reviewed"));

function promoteView(record) {
  const status = h("div", { role: "status" });
  const save = () =>
    reporting(status, async () => {
      const saved = await api("dashboard/promote", {}, { evalId: record.id });
      return [h("p.good", `Saved as ${saved.path}. Read it before you commit it.`), h("pre", saved.text)];
    });
  return h("div", button("Save as a case", save), status);
}

views.set("records", async (query) => {
  const { source = "production", userAction, hasErrors } = query;
  const offset = Number(query.offset ?? 0);
  const page = await api("eval/records", { source, userAction, hasErrors, offset, limit: PAGE_SIZE });
  const go = (key) => (value) => (location.hash = address("records", { ...query, offset: null, [key]: value }));
  const filters = h(
    "div.controls",
    field("User's action", select([["", "all"], "accept", "modify", "reject", ["none", "not reviewed"]], userAction, go("userAction"))),
    field("Answer", select([["", "all"], ["false", "valid"], ["true", "invalid"]], hasErrors, go("hasErrors"))),
  );
  const row = (record) => [
    link("record", { id: record.id }, when(record.timestamp)),
    actionBadge(record),
    clipped(askedOf(record), 160),
    Object.values(record.autoEval).map((part) => part?.score ?? "–").join(" / "),
    record.selfCorrection.attempts,
  ];
  const turn = (text, to) => link("records", { ...query, offset: to }, text);
  const pager = h("p.tabs", offset > 0 && turn("← Newer", Math.max(0, offset - PAGE_SIZE)), offset + PAGE_SIZE < page.total && turn("Older →", offset + PAGE_SIZE));
  const none = source === "test" ? empty("No run is imported.", "genesis-eval records import .genesis/runs") : NO_RECORDS();
  const list = card(null, filters, quiet(`${count(page.total)} records`), table(["Time", "Action", "Asked", "Scores", "Attempts"], page.records.map(row)), pager);
  return [sourceTabs("records", source), h("h1", "Records"), page.total || userAction || hasErrors ? list : none];
});

views.set("record", async ({ id }) => {
  const record = await api(`eval/records/${encodeURIComponent(id)}`);
  const reviewed = record.reviewDuration != null && `reviewed in ${metricText("p50", record.reviewDuration)}`;
  const about = [record.source, when(record.timestamp), record.model, record.variant, record.context.userId, reviewed];
  return [
    h("h1", "Record ", actionBadge(record)),
    quiet(about.filter(Boolean).join(" · ")),
    card("Asked", h("pre", askedOf(record)), record.userFeedback && h("p", `Feedback: ${record.userFeedback}`), messagesView(record.messages)),
    card(null, recordView(record)),
    card(null, promoteView(record), h("p", link("annotate", { source: record.source, id }, "Score this record"))),
  ];
});
