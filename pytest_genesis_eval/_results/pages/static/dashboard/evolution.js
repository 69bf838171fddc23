// The view `evolution` shows proposals with their evidence, the rules that came of them, and the
// log. Where a function takes `post`, that sends a change to a path under EVOLUTION_PATH.

const EVOLUTION_PATH = "v1/master-agent/evolution";
const WAITING_SHOWN = 50;
const LOG_ROWS_AT_FIRST = 10;

/** Counts the signals behind a proposal, and links to the records that they came from. */
function signalEvidenceView({ signals, evalIds }) {
  const counts = Object.entries(signals ?? {}).map(([kind, times]) => {
    return `${kind.replaceAll("_", " ")} × ${times}`;
  });
  const links = evalIds.map((evalId, index) => {
    return [link("record", { id: evalId }, `record ${index + 1}`), " "];
  });
  return html("p", `${counts.join(", ")}: `, links);
}

/** Shows the change to a file that a proposal suggests. */
function proposedDiffView(diff) {
  return [
    html("pre", diff.split("\n").map(diffLineView)),
    quiet("Nothing applies this but a commit of yours."),
  ];
}

/** Shows what a proposal would change, and what speaks for it. */
function evidenceView({ evidence, payload, gate }) {
  return [
    evidence.evalIds && signalEvidenceView(evidence),
    evidence.reason && html("p", evidence.reason),
    evidence.comparison && comparisonView(evidence.comparison, ["Current", "New"]),
    "answer" in payload && configView(payload.answer),
    payload.diff && proposedDiffView(payload.diff),
    gate && html("pre", gate),
  ];
}

/** Makes the controls for evolution's settings, which are saved as soon as they change. */
function evolutionSettings(config, post) {
  const modes = ["controlled", "autonomous"];
  const modeList = select(modes, config.mode, (mode) => post("config", { mode }));
  const autoApplyBox = html("input", {
    type: "checkbox",
    checked: config.autoApplyLowRiskRules,
    onchange: (event) => post("config", { autoApplyLowRiskRules: event.target.checked }),
  });
  return html(
    "div.controls",
    field("Mode", modeList),
    html("label", autoApplyBox, " Apply low-risk rules by themselves"),
  );
}

/** Says whether a proposal still needs a decision. */
function isWaiting(proposal) {
  return proposal.status === "pending_review";
}

/** Shows one proposal with the buttons that decide on it. */
function waitingProposalCard(proposal, post) {
  const path = `proposals/${proposal.id}`;
  const approveButton = button("Approve", () => post(`${path}/approve`), { primary: true });
  const rejectButton = button("Reject", () => post(`${path}/reject`));
  return card(
    [proposal.summary, " ", badge(proposal.proposalType)],
    evidenceView(proposal),
    html("div.controls", approveButton, rejectButton),
  );
}

/** Shows the first proposals that need a decision, or says where proposals come from. */
function waitingProposalsView(proposals, post) {
  const waiting = proposals.filter(isWaiting);
  if (waiting.length === 0) {
    const text = "No proposal is waiting. They come from repeated production requests, and from:";
    return emptyCard(text, "genesis-eval optimize cases --max-calls 500");
  }
  const hiddenCount = waiting.length - WAITING_SHOWN;
  return [
    waiting.slice(0, WAITING_SHOWN).map((proposal) => waitingProposalCard(proposal, post)),
    hiddenCount > 0 && quiet(`${numberText(hiddenCount)} more are waiting.`),
  ];
}

/** Lists the proposals that were decided, if any were, each with the rule that came of it. */
function decidedProposalsCard(proposals, rules, post) {
  const decided = proposals.filter((proposal) => !isWaiting(proposal));
  if (decided.length === 0) {
    return null;
  }
  // A rule has the id of its proposal.
  const rulesById = new Map(rules.map((rule) => [rule.id, rule]));

  /** Returns the cells of one proposal. */
  function cellsOf(proposal) {
    const rule = rulesById.get(proposal.id);
    return [
      folded(proposal.summary, evidenceView(proposal)),
      proposal.proposalType,
      badge(proposal.status),
      rule && badge(rule.status),
      rule?.status === "active" && button("Revert", () => post(`rules/${rule.id}/revert`)),
    ];
  }

  const headers = ["Proposal", "Type", "Decision", "Rule", ""];
  return card("Decided", longTable(headers, decided, cellsOf));
}

/** Charts how many of the latest signals are of each kind, if there are any. */
function signalsCard(signals) {
  if (signals.length === 0) {
    return null;
  }
  const countsByKind = {};
  for (const { kind } of signals) {
    countsByKind[kind] = (countsByKind[kind] ?? 0) + 1;
  }
  return card("The latest signals", barChart(countsByKind));
}

/** Returns the cells of one entry in the log. */
function logCells(entry) {
  return [dateText(entry.timestamp), entry.step, entry.detail || entry.subject];
}

/** Lists what evolution has done, if it has done anything. */
function logCard(entries) {
  if (entries.length === 0) {
    return null;
  }
  return card("Log", longTable(["Time", "Step", "Detail"], entries, logCells, LOG_ROWS_AT_FIRST));
}

/** Shows evolution's settings, proposals, signals and log. */
async function evolutionView() {
  const { config, signals, proposals, rules, runLogs } = await apiGet(EVOLUTION_PATH);
  const status = html("p", { role: "status" });

  /** Sends a change and loads this view again. */
  function post(path, body) {
    return postAndReload(status, `${EVOLUTION_PATH}/${path}`, body);
  }

  return [
    html("h1", "Evolution"),
    card(null, evolutionSettings(config, post), status),
    waitingProposalsView(proposals, post),
    decidedProposalsCard(proposals, rules, post),
    grid(signalsCard(signals), logCard(runLogs)),
  ];
}

views.set("evolution", evolutionView);
