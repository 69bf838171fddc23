// This module saves a record as a case, for the views `record` and `annotate`.

import { button, runAndReport } from "../shared/actions.js";
import { html } from "../shared/dom.js";
import { bulletList } from "../shared/widgets.js";
import { apiPost } from "./api.js";

/** Says what was saved. A case that tests nothing is not shown as a success. */
function promotedView({ path, text, isSkipped, notes }) {
  const outcome = isSkipped
    ? html("p.warn", `Written to ${path}, but it is skipped and tests nothing yet.`)
    : html("p.good", `Saved as ${path}. Read it before you commit it.`);
  return [outcome, notes.length > 0 && bulletList(notes), html("pre", text)];
}

/** Makes the button that saves a record as a case, and then shows the file. */
export function promoteView(record) {
  const status = html("div", { role: "status" });
  const saveButton = button("Save as a case", () => runAndReport(status, promote));
  return html("div", saveButton, status);

  /** Saves the case, and returns what to say about it. */
  async function promote() {
    const saved = await apiPost("dashboard/promote", { evalId: record.id });
    // A second press could only fail, and its message would take the place of this one.
    saveButton.disabled = true;
    return promotedView(saved);
  }
}
