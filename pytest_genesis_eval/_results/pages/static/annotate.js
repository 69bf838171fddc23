// Scoring records by hand: 1 to 5 three times, a comment, Enter.

const ASPECTS = { correctness: "Correctness", intentMatch: "Intent", quality: "Quality" };

function agreementView(rows) {
  const row = (r) => [ASPECTS[r.aspect], r.count, metricText("passRate", r.agreement), r.kappa?.toFixed(2) ?? "–"];
  const note = quiet("Agreeing means that a person's 4 or 5 goes with an automatic score that reaches its threshold.");
  return rows.length > 0 && card("People and the automatic scores", table(["Score", "Labels", "Agree", "Cohen's kappa"], rows.map(row)), note);
}

function scoreForm(record, next) {
  const status = h("p", { role: "status" });
  const comments = h("input", { name: "comments", autocomplete: "off" });
  const annotator = h("input", { value: localStorage.getItem("genesis-annotator") ?? "", placeholder: "anonymous", size: 10 });
  const groups = Object.entries(ASPECTS).map(([name, title], index) => {
    const radio = (value) => h("label", h("input", { type: "radio", name, value, required: true, "data-focus": !index && value === 1 }), value);
    const onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key === "n") return next();
      if (!/^[1-5]$/.test(event.key)) return;
      event.preventDefault();
      form.elements[name].value = event.key;
      (groups[index + 1]?.querySelector("input") ?? comments).focus();
    };
    return h("fieldset", { onkeydown }, h("legend", title), [1, 2, 3, 4, 5].map(radio));
  });
  const onsubmit = (event) => {
    event.preventDefault();
    reporting(status, async () => {
      localStorage.setItem("genesis-annotator", annotator.value);
      const scores = Object.fromEntries(Object.keys(ASPECTS).map((name) => [name, Number(form.elements[name].value)]));
      await api(`eval/records/${encodeURIComponent(record.id)}/human-eval`, {}, { ...scores, comments: comments.value || undefined, annotator: annotator.value || undefined });
      next(true);
    });
  };
  const controls = h("div.controls", groups, field("Comment", comments), field("Your name", annotator), h("button.primary", "Save"), button("Skip", () => next()));
  const form = h("form", { onsubmit }, controls, quiet("Type 1 to 5 three times, then a comment, then Enter. n skips."), status);
  return form;
}

views.set("annotate", async ({ source = "production", id, skip = 0 }) => {
  const [queue, agreement] = await Promise.all([api("dashboard/queue", { source, skip }), api("dashboard/agreement", { source })]);
  const record = id ? await api(`eval/records/${encodeURIComponent(id)}`) : queue.record;
  const next = (saved) => {
    // A saved record leaves the front of the queue, unless it had been scored before.
    const stays = !id && !(saved && !record.humanEval.length);
    history.replaceState(null, "", address("annotate", { source, skip: Number(skip) + stays || null }));
    show();
  };
  const status = h("span", { role: "status" });
  const addRun = source === "test" && h("p", button("Add the latest run's answers", () => reporting(status, () => api("dashboard/import", {}, {}).then(show))), " ", status);
  const head = [sourceTabs("annotate", source), h("h1", "Annotate"), addRun];
  if (!record) return [head, source === "test" || queue.total ? empty("Nothing is left in the queue.") : NO_RECORDS(), agreementView(agreement)];
  const answer = changeView("The answer", record.currentConfig, record.generatedConfig) ?? [h("h3", "The answer"), configView(answerOf(record))];
  return [
    head,
    quiet(`${count(queue.unlabelled)} of ${count(queue.total)} unlabelled; rejected and low-scoring ones come first.`),
    card(null, scoreForm(record, next)),
    card(["Asked ", actionBadge(record)], h("pre", askedOf(record)), record.userFeedback && h("p", `Feedback: ${record.userFeedback}`), answer, folded("Automatic and earlier scores", scoresView(record))),
    card(null, promoteView(record), h("p", link("record", { id: record.id }, "The whole record"))),
    agreementView(agreement),
  ];
});
