// The editor's loop in small, through the same client that an editor would use.

function parsedConfig(text) {
  try {
    return text.trim() ? JSON.parse(text) : undefined;
  } catch (error) {
    throw new Error(`That is not JSON: ${error.message}`);
  }
}

/** `finish` gets what to say, and the config to go on with if there is one. */
function draftView(draft, before, finish) {
  const status = h("p", { role: "status" });
  const isText = typeof draft.config === "string";
  const editor = h("textarea", { rows: 10, spellcheck: "false" }, draft.config == null ? "" : asText(draft.config));
  const feedback = h("input");
  const act = (said, send) => () => reporting(status, async () => finish(said, await send()));
  const accept = act("Accepted.", () => draft.accept().then(() => draft.config));
  const reject = act("Rejected.", () => draft.reject(feedback.value || undefined));
  const modify = act("Saved with your edit.", async () => {
    const edited = isText ? editor.value : parsedConfig(editor.value);
    await draft.modify(edited, feedback.value || undefined);
    return edited;
  });
  return card(
    ["Draft ", badge(draft.success ? "valid" : "invalid")],
    changeView("What it changes", before, draft.config) ?? (draft.config == null ? quiet("The reply holds no JSON.") : configView(draft.config)),
    folded("Edit", field("The draft", editor), button("Save my edit", modify)),
    h("div.controls", button("Accept", accept, ".primary"), button("Reject", reject), field("Feedback", feedback)),
    status,
  );
}

views.set("playground", async () => {
  const suite = await api("dashboard/suite");
  const prompt = h("input.wide", { required: true, "data-focus": true, placeholder: suite.preset ? "Add a red title saying 夏日特卖" : "" });
  const config = h("textarea", { rows: 5, spellcheck: "false" }, suite.preset ? "[]" : "");
  const user = h("input", { value: "playground" });
  const models = select(suite.models, null, () => {});
  const [status, result, submit] = [h("p", { role: "status" }), h("div"), h("button.primary", "Generate")];
  const onsubmit = async (event) => {
    event.preventDefault();
    replace(status, "Asking the model…");
    submit.disabled = true;
    await reporting(status, async () => {
      const currentConfig = parsedConfig(config.value);
      const model = models.selectedIndex ? models.value : undefined;
      const draft = await client.generate({ prompt: prompt.value, currentConfig, model, context: { userId: user.value || undefined } });
      const finish = (said, kept) => {
        if (kept != null && currentConfig !== undefined) config.value = JSON.stringify(kept);
        replace(result);
        replace(status, `${said} `, link("record", { id: draft.evalId }, "See its record"));
        prompt.select();
      };
      replace(result, draftView(draft, currentConfig, finish));
    });
    submit.disabled = false;
  };
  const options = h("div.controls", field("User id", user), suite.models.length > 1 && field("Model", models), submit);
  return [
    h("h1", "Playground"),
    quiet(`Requests go live to ${suite.models[0]}, and are kept as production records.`),
    card(null, h("form", { onsubmit }, field("Request", prompt), field("Current config (JSON)", config), options), status),
    result,
  ];
});
