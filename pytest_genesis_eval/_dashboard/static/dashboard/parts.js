// These are the pieces that several of the dashboard's views share.

import { showCurrentView } from "../router.js";
import { runAndReport } from "../shared/actions.js";
import { link, tabLink } from "../shared/addresses.js";
import { html } from "../shared/dom.js";
import { countText } from "../shared/formats.js";
import { askedOf } from "../shared/sample.js";
import { badge, bulletList, emptyCard } from "../shared/widgets.js";
import { apiGet, apiPost } from "./api.js";

const SOURCE_TITLES = { test: "Test runs", production: "Production" };

/** Makes the tabs that switch a view between test runs and production. */
export function sourceTabs(viewName, currentSource) {
  const tabs = Object.entries(SOURCE_TITLES).map(([source, title]) => {
    return tabLink(viewName, { source }, source === currentSource, title);
  });
  return html("div.tabs", tabs);
}

/** Says that there is no run yet, and how to make one. */
export function noRunsCard() {
  const text = "No run yet. Runs on this machine appear here by themselves:";
  return emptyCard(text, "pytest cases -n auto");
}

/** Names the runs that cannot be read, if there are any, since one of them may be the latest. */
export async function unreadableRunsNotice() {
  const runs = await apiGet("dashboard/unreadable");
  if (runs.length === 0) {
    return null;
  }
  return html(
    "div.note.warn",
    { role: "alert" },
    `${countText(runs.length, "run")} cannot be read, so the latest may be missing here. `,
    "Restore or delete:",
    bulletList(runs.map(({ where, reason }) => `${where}: ${reason}`)),
  );
}

/** Says that there is no production record yet, and how to get some. */
export function noRecordsCard() {
  const text = [
    "No production record yet. Try a request in the ",
    link("playground", {}, "playground"),
    ", call EvalSDK, or run:",
  ];
  return emptyCard(text, "genesis-eval records import FOLDER");
}

/** Posts a change and loads the current view again, or shows in `status` why that failed. */
export function postAndReload(status, path, body) {
  return runAndReport(status, async () => {
    await apiPost(path, body);
    if (status.isConnected) {
      await showCurrentView();
    }
  });
}

/** Has the browser ask before a reload or a closed tab, whenever `hasUnsavedWork` says so. */
export function askBeforeLeaving(hasUnsavedWork) {
  addEventListener("beforeunload", (event) => {
    if (hasUnsavedWork()) {
      event.preventDefault();
    }
  });
}

/** Shows what the user did with a record's answer, or that the record errored. */
export function actionBadge(record) {
  if (record.error) {
    return badge("error");
  }
  return badge(record.userAction ?? "not reviewed");
}

/** Shows what a record's user asked, and their feedback if they gave any. */
export function requestView(record) {
  return [
    html("pre", askedOf(record)),
    record.userFeedback && html("p", `Feedback: ${record.userFeedback}`),
  ];
}
