// This module makes the form in which a person scores a record: 1 to 5 three times, a comment,
// and Enter.

import { button } from "../shared/actions.js";
import { html } from "../shared/dom.js";
import { metricNamed } from "../shared/metrics.js";
import { field, quiet, submitButton } from "../shared/widgets.js";

/** What a person scores. These are the fields that the server's `human-eval` route takes. */
const ASPECTS = ["correctness", "intentMatch", "quality"].map(metricNamed);
const HUMAN_SCORES = ["1", "2", "3", "4", "5"];

/** Makes the radio buttons for one aspect, with a score chosen if there is one. */
function aspectFieldset(aspect, chosenScore, onkeydown) {
  const radios = HUMAN_SCORES.map((score) => {
    const checked = Number(score) === chosenScore;
    const attributes = { type: "radio", name: aspect.name, value: score, required: true, checked };
    return html("label", html("input", attributes), score);
  });
  return html("fieldset", { onkeydown }, html("legend", aspect.title), radios);
}

/** Returns the radio button of an aspect that should take the focus. */
function radioToFocus(fieldset) {
  return fieldset.querySelector(":checked") ?? fieldset.querySelector("input");
}

/**
 * Makes a listener for the keys that leave a record: Alt+Down calls `skip`, and Alt+Up `previous`.
 * No letter does, since any letter may be the first of a comment.
 */
export function leavingKeysListener({ skip, previous }) {
  return (event) => {
    const action = { ArrowDown: skip, ArrowUp: previous }[event.key];
    if (event.altKey && action) {
      event.preventDefault();
      action();
    }
  };
}

/** Returns the index of the aspect where typing goes on in a draft, or -1 for the comment. */
function aspectToResume(draft) {
  return draft.comments ? -1 : ASPECTS.findIndex(({ name }) => !draft[name]);
}

/**
 * Makes the form, filled in with the reviewer's `draft`, which may be partial, or else with their
 * `saved` label. `actions` has `change` and `save`, which get the label, `skip`, and `previous` if
 * there is a record to go back to.
 */
export function scoreForm({ draft, saved }, actions) {
  const label = draft ?? saved ?? {};
  const comments = html("input", { name: "comments", autocomplete: "off", value: label.comments });
  comments.setSelectionRange(comments.value.length, comments.value.length);
  const fieldsets = ASPECTS.map((aspect, index) => {
    return aspectFieldset(aspect, label[aspect.name], (event) => handleKey(event, index));
  });
  const firstFieldset = fieldsets[draft ? aspectToResume(draft) : 0];
  const firstControl = firstFieldset ? radioToFocus(firstFieldset) : comments;
  firstControl.dataset.focus = "";
  const previousButton = button("Previous", () => actions.previous());
  previousButton.disabled = !actions.previous;
  const form = html(
    "form.score-form",
    {
      onsubmit: submit,
      oninput: () => actions.change(typedLabel()),
      onkeydown: leavingKeysListener(actions),
    },
    html("div.controls", fieldsets, field("Comment", comments)),
    html("div.controls", submitButton("Save"), button("Skip", actions.skip), previousButton),
    quiet(
      "Type 1 (worst) to 5 (best) three times, a comment, and Enter. ",
      "Alt+↓ skips; Alt+↑ goes back.",
    ),
  );
  return form;

  /** Returns the label that the form holds. */
  function typedLabel() {
    const typed = { comments: comments.value };
    for (const { name } of ASPECTS) {
      typed[name] = Number(form.elements[name].value) || undefined;
    }
    return typed;
  }

  /** Handles a key in an aspect. A score moves on, and any other text goes into the comment. */
  function handleKey(event, aspectIndex) {
    if (event.ctrlKey || event.metaKey || event.altKey) {
      return;
    }
    if (HUMAN_SCORES.includes(event.key)) {
      event.preventDefault();
      form.elements[ASPECTS[aspectIndex].name].value = event.key;
      actions.change(typedLabel());
      focusAfter(aspectIndex);
    } else if (event.key.length === 1 || event.key === "Dead") {
      focusComment(); // The browser types the key into the control that then has the focus.
    }
  }

  /** Moves the focus to the next aspect, or after the last to the end of the comment. */
  function focusAfter(aspectIndex) {
    const nextFieldset = fieldsets[aspectIndex + 1];
    if (nextFieldset) {
      radioToFocus(nextFieldset).focus();
    } else {
      focusComment();
    }
  }

  /** Moves the focus to the end of the comment. */
  function focusComment() {
    comments.focus();
    comments.setSelectionRange(comments.value.length, comments.value.length);
  }

  /** Hands the label over in place of the browser's own submitting. */
  function submit(event) {
    event.preventDefault();
    actions.save(typedLabel());
  }
}
