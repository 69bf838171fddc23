// The view `playground` is an editor's loop in small, through the client that an editor would use.

/** Returns the JSON that was typed into a box, or undefined if the box is blank. */
function parseTypedConfig(text) {
  if (!text.trim()) {
    return undefined;
  }
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`That is not JSON: ${error.message}`);
  }
}

/** Shows a draft's config, as a change to the current config if there is one. */
function draftConfigView(draft, currentConfig) {
  if (draft.config == null) {
    return quiet("The reply holds no JSON.");
  }
  return changeView("What it changes", currentConfig, draft.config) ?? configView(draft.config);
}

/**
 * Shows a draft with the buttons that end its review. `onReviewed` then gets what to say, and the
 * config to go on with if there is one.
 */
function draftCard(draft, currentConfig, onReviewed) {
  const status = html("p", { role: "status" });
  const draftText = draft.config == null ? "" : asText(draft.config);
  const editor = html("textarea", { rows: 10, spellcheck: "false" }, draftText);
  const feedback = html("input");

  /** Accepts the draft as it is. */
  async function accept() {
    await draft.accept();
    onReviewed("Accepted.", draft.config);
  }

  /** Rejects the draft. */
  async function reject() {
    await draft.reject(feedback.value || undefined);
    onReviewed("Rejected.");
  }

  /** Accepts what the editor holds in the draft's place. */
  async function saveEdit() {
    const isText = typeof draft.config === "string";
    const edited = isText ? editor.value : parseTypedConfig(editor.value);
    await draft.modify(edited, feedback.value || undefined);
    onReviewed("Saved with your edit.", edited);
  }

  const acceptButton = button("Accept", () => runAndReport(status, accept), { primary: true });
  const rejectButton = button("Reject", () => runAndReport(status, reject));
  const saveButton = button("Save my edit", () => runAndReport(status, saveEdit));
  return card(
    ["Draft ", badge(draft.success ? "valid" : "invalid")],
    draftConfigView(draft, currentConfig),
    folded("Edit", field("The draft", editor), saveButton),
    html("div.controls", acceptButton, rejectButton, field("Feedback", feedback)),
    status,
  );
}

/** Makes the controls of the playground's form, filled in to suit the served suite. */
function playgroundControls(suite) {
  const placeholder = suite.preset ? "Add a red title saying 夏日特卖" : "";
  const firstConfig = suite.preset ? "[]" : "";
  return {
    prompt: html("input.wide", { required: true, "data-focus": true, placeholder }),
    config: html("textarea", { rows: 5, spellcheck: "false" }, firstConfig),
    user: html("input", { value: "playground" }),
    model: select(suite.models, null, () => {}),
    submit: submitButton("Generate"),
  };
}

/** Lays the controls out as a form. The choice of a model is left out if there is only one. */
function playgroundForm(controls, onsubmit) {
  const lastRow = html(
    "div.controls",
    field("User id", controls.user),
    controls.model.options.length > 1 && field("Model", controls.model),
    controls.submit,
  );
  return html(
    "form",
    { onsubmit },
    field("Request", controls.prompt),
    field("Current config (JSON)", controls.config),
    lastRow,
  );
}

/** Returns the request that the controls describe. */
function typedRequest(controls) {
  const isDefaultModel = controls.model.selectedIndex === 0;
  return {
    prompt: controls.prompt.value,
    currentConfig: parseTypedConfig(controls.config.value),
    model: isDefaultModel ? undefined : controls.model.value,
    context: { userId: controls.user.value || undefined },
  };
}

/** Shows the form for a request, and under it the draft that came of the last one. */
async function playgroundView() {
  const suite = await apiGet("dashboard/suite");
  const controls = playgroundControls(suite);
  const status = html("p", { role: "status" });
  const draftPlace = html("div");

  /** Asks for a draft, and shows it for review. */
  async function generate() {
    const request = typedRequest(controls);
    const draft = await client.generate(request);

    /** Clears the draft away, and makes the form ready for the next request. */
    function onReviewed(message, keptConfig) {
      if (keptConfig != null && request.currentConfig !== undefined) {
        controls.config.value = JSON.stringify(keptConfig);
      }
      replaceContent(draftPlace);
      replaceContent(status, `${message} `, link("record", { id: draft.evalId }, "See its record"));
      controls.prompt.select();
    }

    replaceContent(draftPlace, draftCard(draft, request.currentConfig, onReviewed));
  }

  /** Sends the form's request, and allows no other until it is answered. */
  async function submit(event) {
    event.preventDefault();
    replaceContent(status, "Asking the model…");
    controls.submit.disabled = true;
    await runAndReport(status, generate);
    controls.submit.disabled = false;
  }

  return [
    html("h1", "Playground"),
    quiet(`Requests go to ${suite.models[0]}, and are kept as production records.`),
    card(null, playgroundForm(controls, submit), status),
    draftPlace,
  ];
}

views.set("playground", playgroundView);
