// The view `evolution` shows proposals with their evidence, the rules that came of them, and the
// log. Where a function takes `renew`, that draws some of the page again from the server's state.

import { actionButton, button, runAndReport } from "../shared/actions.js";
import { link } from "../shared/addresses.js";
import { barChart } from "../shared/charts.js";
import { html, replaceContent } from "../shared/dom.js";
import { dateText, numberText } from "../shared/formats.js";
import {
  badge,
  bulletList,
  card,
  emptyCard,
  field,
  folded,
  longTable,
  quiet,
  select,
} from "../shared/widgets.js";
import { apiGet, apiPost } from "./api.js";
import { PROPOSAL_TYPE_TITLES, evidenceView, spacedName } from "./proposal.js";

const EVOLUTION_PATH = "v1/master-agent/evolution";
const EVOLUTION_PAGE_PATH = "dashboard/evolution";
const LOG_ROWS_AT_FIRST = 10;

/** Says in a sentence what the settings do together. */
function evolutionModeText({ mode, autoApplyLowRiskRules }) {
  if (mode === "autonomous" && autoApplyLowRiskRules) {
    return "Fast paths apply by themselves; routing and memories do after a run of the suite.";
  }
  return "Every proposal waits for a person. Rules apply by themselves only when the mode is " +
    "autonomous and the box is ticked.";
}

/** Makes the controls for evolution's settings, which are saved as soon as they change. */
function evolutionSettingsCard(firstConfig, renew) {
  let config = firstConfig;
  const status = html("p", { role: "status" });
  const explanation = quiet(evolutionModeText(config));
  const modeList = select(["controlled", "autonomous"], config.mode, (mode) => save({ mode }));
  const autoApplyBox = html("input", {
    type: "checkbox",
    checked: config.autoApplyLowRiskRules,
    onchange: () => save({ autoApplyLowRiskRules: autoApplyBox.checked }),
  });

  /** Sends a change. Whatever comes of it, the controls then show what is saved. */
  async function save(change) {
    await runAndReport(status, async () => {
      const answer = await apiPost(`${EVOLUTION_PATH}/config`, change);
      config = answer.config;
      await renew();
      return answer.message;
    });
    modeList.value = config.mode;
    autoApplyBox.checked = config.autoApplyLowRiskRules;
    replaceContent(explanation, evolutionModeText(config));
  }

  const autoApplyField = html("label", autoApplyBox, " Apply low-risk rules by themselves");
  const controls = html("div.controls", field("Mode", modeList), autoApplyField);
  return card(null, controls, explanation, status);
}

/** Says whether the server refused an action because the page was out of date. */
function isConflict(error) {
  return error.status === 409;
}

/** Says whether a proposal still needs a decision. */
function isWaiting(proposal) {
  return proposal.status === "pending_review";
}

/**
 * Shows one proposal with the buttons that decide on it. A decided one stays where it is, so that
 * the next never moves under the pointer or takes the keyboard's focus.
 */
function waitingProposalCard(proposal, examples, renew) {
  const status = html("span", { role: "status", tabIndex: -1 });
  const buttons = [
    button("Approve", () => decide("approve", "Approved."), { primary: true }),
    button("Reject", () => decide("reject", "Rejected. It will not be proposed again.")),
  ];

  /** Ends the choice, and leaves the focus on what is said of it. */
  function disableButtons() {
    status.focus({ preventScroll: true });
    for (const control of buttons) {
      control.disabled = true;
    }
  }

  /** Says what became of the proposal elsewhere. Throws the server's refusal if it still waits. */
  async function decidedElsewhere(refusal) {
    const { proposals } = await renew();
    const current = proposals.find(({ id }) => id === proposal.id);
    if (!current || isWaiting(current)) {
      throw refusal;
    }
    disableButtons();
    const text = `This proposal is ${spacedName(current.status)} already, so nothing was changed.`;
    return html("span.warn", text, current.reason && ` The reason: ${current.reason}.`);
  }

  /** Sends the decision, and says beside the buttons what came of it. */
  function decide(verb, outcome) {
    return runAndReport(status, async () => {
      try {
        await apiPost(`${EVOLUTION_PATH}/proposals/${proposal.id}/${verb}`);
      } catch (error) {
        if (!isConflict(error)) {
          throw error;
        }
        return decidedElsewhere(error);
      }
      disableButtons();
      try {
        await renew();
      } catch (error) {
        return `${outcome} The lists below are out of date. ${error.message}`;
      }
      return outcome;
    });
  }

  return card(
    [proposal.summary, " ", badge(PROPOSAL_TYPE_TITLES[proposal.proposalType])],
    evidenceView(proposal, examples),
    proposal.reason && html("p.warn", `Approving changes no request: ${proposal.reason}.`),
    html("div.controls.decision", buttons, status),
  );
}

/** Shows the first proposals that need a decision, or says where proposals come from. */
function waitingProposalsView({ proposals, examples }, renew) {
  const waiting = proposals.filter(isWaiting);
  if (waiting.length === 0) {
    const text = "No proposal is waiting. They come from repeated production requests, and from:";
    return emptyCard(text, "genesis-eval optimize cases --max-calls 500");
  }
  const shown = waiting.filter((proposal) => proposal.id in examples);
  const hiddenCount = waiting.length - shown.length;
  return [
    shown.map((proposal) => waitingProposalCard(proposal, examples[proposal.id], renew)),
    hiddenCount > 0 && quiet(`Decide on these and reload to see ${numberText(hiddenCount)} more.`),
  ];
}

/** Lists the proposals that no longer wait, if there are any, each with its rule. */
function decidedProposalsCard({ proposals, rules }, renew) {
  const decided = proposals.filter((proposal) => !isWaiting(proposal));
  if (decided.length === 0) {
    return null;
  }
  // A rule has the id of its proposal.
  const rulesById = new Map(rules.map((rule) => [rule.id, rule]));

  /** Ends a rule. One that has ended meanwhile is shown as it now is. */
  async function revert(rule) {
    try {
      await apiPost(`${EVOLUTION_PATH}/rules/${rule.id}/revert`);
    } catch (error) {
      if (!isConflict(error)) {
        throw error;
      }
    }
    await renew();
  }

  /** Returns the cells of one proposal. */
  function cellsOf(proposal) {
    const rule = rulesById.get(proposal.id);
    const reason = rule?.reason ?? proposal.reason;
    const canRevert = rule?.status === "active" || rule?.status === "inactive";
    return [
      [folded(proposal.summary, evidenceView(proposal)), reason && quiet(reason)],
      badge(proposal.status),
      [rule && badge(rule.status), " ", canRevert && actionButton("Revert", () => revert(rule))],
    ];
  }

  return card("Decided", longTable(["Proposal", "Decision", "Rule"], decided, cellsOf));
}

/** Charts how many of the latest signals are of each kind, and names slow repeated requests. */
function signalsCard(signals) {
  if (signals.length === 0) {
    return null;
  }
  const countsByKind = {};
  for (const signal of signals) {
    const kind = spacedName(signal.kind);
    countsByKind[kind] = (countsByKind[kind] ?? 0) + 1;
  }
  const slowRequests = signals
    .filter((signal) => signal.kind === "fast_path_candidate")
    .map((signal) => link("record", { id: signal.evalId }, signal.detail));
  return card(
    "The latest signals",
    barChart(countsByKind),
    slowRequests.length > 0 && [html("h3", "Slow, and asked again"), bulletList(slowRequests)],
  );
}

/** Returns the cells of one entry in the log. */
function logCells(entry) {
  return [dateText(entry.timestamp), entry.text];
}

/** Lists what evolution has done, if it has done anything. */
function logCard(entries) {
  if (entries.length === 0) {
    return null;
  }
  return card("Log", longTable(["Time", "What happened"], entries, logCells, LOG_ROWS_AT_FIRST));
}

/** Shows evolution's settings, proposals, signals and log. */
export async function evolutionView() {
  const waitingPart = html("div");
  const pastPart = html("div.evolution-past", { tabIndex: -1 });

  /** Draws all that lies below the waiting proposals, and returns the state that it shows. */
  async function renewPast() {
    const state = await apiGet(EVOLUTION_PAGE_PATH);
    if (pastPart.contains(document.activeElement)) {
      pastPart.focus({ preventScroll: true }); // as the focused button is about to go
    }
    replaceContent(pastPart, [
      decidedProposalsCard(state, renewPast),
      logCard(state.runLogs),
      signalsCard(state.signals),
    ]);
    return state;
  }

  /** Draws the waiting proposals too. */
  async function renewAll() {
    const state = await renewPast();
    replaceContent(waitingPart, waitingProposalsView(state, renewPast));
    return state;
  }

  const { config } = await renewAll();
  return [html("h1", "Evolution"), evolutionSettingsCard(config, renewAll), waitingPart, pastPart];
}
