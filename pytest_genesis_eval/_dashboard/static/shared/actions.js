// An action is an async function that a person starts. It returns content that says what came of
// it, or throws an error. It runs once at a time, and its outcome shows beside its control.

import { html, replaceContent } from "./dom.js";

let lastClickStartedAction = false;

/** Drops the rest of a double click on an action, as other controls may have moved under it. */
function dropRepeatedClick(event) {
  if (event.detail <= 1) {
    lastClickStartedAction = false;
  } else if (lastClickStartedAction) {
    event.preventDefault();
    event.stopPropagation();
  }
}

addEventListener("click", dropRepeatedClick, { capture: true });

/** Says whether a button is waiting for what it started. */
function isBusy(control) {
  return control.ariaDisabled === "true";
}

/** Marks a button as busy until a promise settles. Unlike a disabled one, it keeps the focus. */
async function keepBusyUntil(control, pending) {
  lastClickStartedAction = true;
  control.ariaDisabled = "true";
  try {
    await pending;
  } finally {
    control.ariaDisabled = null;
  }
}

/** Makes a button that does not submit its form. It is busy while a promise of `onclick` lasts. */
export function button(text, onclick, { primary = false } = {}) {
  const selector = primary ? "button.primary" : "button";
  const control = html(selector, { type: "button", onclick: press }, text);
  return control;

  /** Calls `onclick`, unless its last call is still at work. */
  function press(event) {
    if (isBusy(control)) {
      return;
    }
    const outcome = onclick(event);
    if (outcome instanceof Promise) {
      keepBusyUntil(control, outcome);
    }
  }
}

/**
 * Runs an action, and shows in `status` the content that it returns, or else its error. Actions
 * that share a `status` exclude each other: while one runs, no other starts.
 */
export async function runAndReport(status, action) {
  if (status.dataset.running) {
    return;
  }
  lastClickStartedAction = true;
  status.dataset.running = "true";
  try {
    replaceContent(status, await action());
  } catch (error) {
    replaceContent(status, html("span.bad", error.message));
    status.scrollIntoView({ block: "nearest" });
  } finally {
    delete status.dataset.running;
  }
}

/** Makes a button for an action, with a place beside it for the outcome. */
export function actionButton(text, action, options) {
  const status = html("span", { role: "status" });
  const control = button(text, () => runAndReport(status, action), options);
  return html("span.action", control, status);
}

/** Makes a form that runs an action when it is submitted, and shows the outcome at its end. */
export function actionForm(action, ...content) {
  const status = html("p", { role: "status" });

  /** Runs the action in place of the browser's own submitting. */
  function submit(event) {
    event.preventDefault();
    if (status.dataset.running) {
      return;
    }
    replaceContent(status);
    const pending = runAndReport(status, action);
    if (event.submitter) {
      keepBusyUntil(event.submitter, pending);
    }
  }

  return html("form", { onsubmit: submit }, content, status);
}
