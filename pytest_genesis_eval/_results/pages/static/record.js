// One sample or production record: what was asked, each attempt, and the scores.

const answerOf = (record) => record.generatedConfig ?? record.selfCorrection.history.at(-1)?.reply ?? "";
const askedOf = (record) => record.prompt ?? JSON.stringify(record.vars);
const folded = (title, ...body) => h("details", h("summary", title), ...body);

function messagesView(messages) {
  const turn = ({ role, content, toolCalls }) => [h("h4", role), h("pre", content, toolCalls && asText(toolCalls))];
  return messages.length > 0 && folded(`Messages (${messages.length})`, messages.map(turn));
}

function attemptView(attempt, isLast) {
  const { errors } = attempt.validationResult;
  const usage = [metricText("p50", attempt.duration), attempt.tokens != null && `${count(attempt.tokens)} tokens`, attempt.replayed && "replayed"];
  const title = [`Attempt ${attempt.attemptNumber} `, badge(attempt.success ? "valid" : "invalid"), h("span.quiet", ` ${usage.filter(Boolean).join(" · ")}`)];
  const body =
    attempt.generatedConfig == null
      ? [h("pre", attempt.reply), errors.map((error) => h("p.bad", error.message))]
      : [configView(attempt.generatedConfig, errors), folded("Raw reply", h("pre", attempt.reply))];
  const correction = attempt.correctionPrompt && folded("The correction that it answers", h("pre", attempt.correctionPrompt));
  const context = attempt.retrieved != null && folded("Context", jsonView(attempt.retrieved));
  return h("details", { open: isLast || !attempt.success }, h("summary", title), correction, body, context);
}

function scoresView({ autoEval: { correctness, intentMatch, quality }, assertions, humanEval = [] }) {
  const rows = [
    correctness && ["correctness", correctness.score, correctness.validationErrors.map((e) => `${e.path}: ${e.message}`).join("; ") || "valid"],
    intentMatch && ["intent", intentMatch.score ?? "–", `${intentMatch.reason} (${intentMatch.method})`],
    quality && ["quality", quality.score, quality.issues.join("; ") || "no issues"],
    ...assertions.map((a) => [a.type, badge(a.passed ? "passed" : "failed"), [a.reason, a.command && folded("Output", h("pre", a.command.output))]]),
    ...humanEval.map((e) => [e.annotator, `${e.correctness}/${e.intentMatch}/${e.quality} of 5`, e.comments ?? ""]),
  ].filter(Boolean);
  return rows.length > 0 && table(["Check", "Score", "Why"], rows);
}

function changeView(title, before, after) {
  if (before == null || after == null) return null;
  const drawn = [before, after].every(Array.isArray) && [before, after].some(isPage);
  const sides = drawn && [before, after].map((side, index) => h("div", h("h4", index ? "After" : "Before"), side.length && !isPage(side) ? null : pageView(side)));
  return [h("h3", title), h("div.beside", drawn && h("div", sides), diffView(before, after))];
}

function recordView(record) {
  const { history } = record.selfCorrection;
  return [
    record.error && h("pre.bad", record.error.message),
    record.failures.length > 0 && h("ul.bad", record.failures.map((reason) => h("li", reason))),
    scoresView(record),
    changeView("From the request's config to the answer", record.currentConfig, record.generatedConfig),
    changeView("What the user changed", record.generatedConfig, record.finalConfig),
    (history.length > 0 || record.generatedConfig != null) && h("h3", "Attempts"),
    history.length ? history.map((attempt) => attemptView(attempt, attempt === history.at(-1))) : record.generatedConfig != null && configView(record.generatedConfig),
    record.judgeCalls.filter((call) => call.reply).map((call) => folded("The judge's reply", h("pre", call.reply))),
  ];
}
