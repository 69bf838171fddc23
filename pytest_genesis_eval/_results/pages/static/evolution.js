// Proposals with their evidence, the rules that came of them, and the log.

const EVOLUTION = "v1/master-agent/evolution";

function evidenceView({ evidence, payload, gate }) {
  const seen = Object.entries(evidence.signals ?? {}).map(([kind, times]) => `${kind.replaceAll("_", " ")} × ${times}`);
  const line = (text) => h({ "+": "div.added", "-": "div.removed" }[text[0]] ?? "div", text);
  return [
    evidence.evalIds && h("p", `${seen.join(", ")}: `, evidence.evalIds.map((id, index) => [link("record", { id }, `record ${index + 1}`), " "])),
    evidence.reason && h("p", evidence.reason),
    evidence.comparison && comparisonView(evidence.comparison, ["Current", "New"]),
    "answer" in payload && configView(payload.answer),
    payload.diff && [h("pre", payload.diff.split("\n").map(line)), quiet("Nothing applies this but a commit of yours.")],
    gate && h("pre", gate),
  ];
}

views.set("evolution", async () => {
  const { config, signals, proposals, rules, runLogs } = await api(EVOLUTION);
  const status = h("p", { role: "status" });
  const post = (path, body = {}) => reporting(status, () => api(`${EVOLUTION}/${path}`, {}, body).then(show));
  const flag = h("input", { type: "checkbox", checked: config.autoApplyLowRiskRules, onchange: () => post("config", { autoApplyLowRiskRules: flag.checked }) });
  const settings = h("div.controls", field("Mode", select(["controlled", "autonomous"], config.mode, (mode) => post("config", { mode }))), h("label", flag, " Apply low-risk rules by themselves"));
  const decision = (id) => h("div.controls", button("Approve", () => post(`proposals/${id}/approve`), ".primary"), button("Reject", () => post(`proposals/${id}/reject`)));
  const waiting = proposals.filter((proposal) => proposal.status === "pending_review");
  const pending = (proposal) => card([proposal.summary, " ", badge(proposal.proposalType)], evidenceView(proposal), decision(proposal.id));
  const ruleOf = new Map(rules.map((rule) => [rule.id, rule]));
  const decided = (proposal) => {
    const rule = ruleOf.get(proposal.id);
    const revert = rule?.status === "active" && button("Revert", () => post(`rules/${rule.id}/revert`));
    return [folded(proposal.summary, evidenceView(proposal)), proposal.proposalType, badge(proposal.status), rule ? badge(rule.status) : "", revert || ""];
  };
  const past = proposals.filter((proposal) => proposal.status !== "pending_review");
  const kinds = {};
  for (const { kind } of signals) kinds[kind] = (kinds[kind] ?? 0) + 1;
  return [
    h("h1", "Evolution"),
    card(null, settings, status),
    waiting.length ? waiting.slice(0, 50).map(pending) : empty("No proposal is waiting. They come from repeated live requests, and from:", "genesis-eval optimize cases --max-calls 500"),
    waiting.length > 50 && quiet(`${count(waiting.length - 50)} more are waiting.`),
    past.length > 0 && card("Decided", longTable(["Proposal", "Type", "Decision", "Rule", ""], past, decided)),
    grid(
      signals.length > 0 && card("The latest signals", bars(kinds)),
      runLogs.length > 0 && card("Log", longTable(["Time", "Step", "Detail"], runLogs, (entry) => [when(entry.timestamp), entry.step, entry.detail || entry.subject], 10)),
    ),
  ];
});
