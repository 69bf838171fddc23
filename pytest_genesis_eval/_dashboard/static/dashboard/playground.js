// The view `playground` is an editor's loop in small, through the client that an editor would use.

import { actionForm, button } from "../shared/actions.js";
import { link } from "../shared/addresses.js";
import { html, replaceContent } from "../shared/dom.js";
import { keptTyping } from "../shared/place.js";
import { card, field, quiet, select, submitButton } from "../shared/widgets.js";
import { apiGet } from "./api.js";
import { draftReview, parseTypedJson } from "./draft.js";
import { askBeforeLeaving } from "./parts.js";
import { client } from "./sign-in.js";

/** The playground is made once, so that its drafts and a running request outlast other views. */
let thePlayground = null;

/** Says where requests are kept, and how the suite's files differ from what production serves. */
function playgroundNotes({ editedFiles, editedCode, problem }) {
  const edited =
    `Edited since the server started: ${editedFiles.join(", ")}. ` +
    "The playground uses the edits, outside any experiment. The API gets them at a restart.";
  const notLoaded =
    `Restart the server to use your edits to ${editedCode.join(", ")}: ` +
    "Python code is loaded only once.";
  return [
    quiet("Requests are kept as production records. Each draft names the model that wrote it."),
    problem && html("pre.note.bad", problem, "\nThe API still serves what it started with."),
    !problem && editedFiles.length > 0 && html("p.note.warn", edited),
    editedCode.length > 0 && html("p.note.warn", notLoaded),
  ];
}

/** Makes the form for a request. It has a `read` for the request, and `fit` to suit a suite. */
function requestFields(suite) {
  const kept = (name, control) => keptTyping(`playground ${name}`, control);
  const placeholder = suite.preset ? 'Add a title saying "Summer Sale"' : "";
  const prompt = kept("prompt", html("input", { required: true, "data-focus": true, placeholder }));
  const firstConfig = suite.preset ? "[]" : "";
  const config = kept("config", html("textarea", { rows: 3, spellcheck: "false" }, firstConfig));
  const user = kept("user", html("input", { value: "playground" }));
  const choices = html("div.controls");
  let variables = [];
  let model = null;
  let fittedTo = null;

  /** Offers the suite's models and its templates' variables, which an edit may have changed. */
  function fit({ models, variables: names }) {
    if (fittedTo === JSON.stringify([models, names])) {
      return;
    }
    fittedTo = JSON.stringify([models, names]);
    model = select(models, model?.value, () => {});
    variables = names.map((name) => [name, kept(`var ${name}`, html("input"))]);
    replaceContent(
      choices,
      variables.map(([name, input]) => field(name, input)),
      field("User id", user),
      models.length > 1 && field("Model", model),
    );
  }

  /** Returns the request that the controls describe. A blank variable is left to its default. */
  function read() {
    const filled = variables.filter(([, input]) => input.value !== "");
    return {
      prompt: prompt.value,
      currentConfig: parseTypedJson("The current config", config.value),
      vars: Object.fromEntries(filled.map(([name, input]) => [name, input.value])),
      model: model.selectedIndex === 0 ? undefined : model.value,
      context: { userId: user.value || undefined },
    };
  }

  const content = [field("Request", prompt), field("Current config (JSON)", config), choices];
  return { content, prompt, config, fit, read };
}

/** Shows in `place` how long the model has been asked, with a button that ends the wait. */
async function askWithCancel(place, request) {
  const asking = new AbortController();
  const startedAt = performance.now();
  const seconds = html("span.quiet");
  const clock = setInterval(() => {
    seconds.textContent = `${Math.round((performance.now() - startedAt) / 1000)} s`;
  }, 1000);
  const cancel = () => asking.abort(new Error("You cancelled the request."));
  const status = html("span", { role: "status" }, "Asking the model…");
  replaceContent(place, button("Cancel", cancel), status, seconds);
  try {
    const options = { signal: asking.signal };
    return await client.request("/api/dashboard/playground/generate", request, options);
  } finally {
    clearInterval(clock);
    replaceContent(place);
  }
}

/** Links to the record that keeps a draft, or a request that failed. */
function draftRecordLink({ evalId }) {
  return link("record", { id: evalId }, "See its record");
}

/** Makes the playground: its `content`, and `describe`, which takes what is known of the suite. */
function makePlayground(suite) {
  const fields = requestFields(suite);
  const notes = html("div");
  const waiting = html("span.action");
  const outcome = html("p", { role: "status" });
  const drafts = html("div");
  const reviews = new Set();
  askBeforeLeaving(() => [...reviews].some((review) => review.hasTyping()));

  /** Shows the suite as it now is. */
  function describe(suiteNow) {
    replaceContent(notes, playgroundNotes(suiteNow));
    fields.fit(suiteNow);
  }

  /** Takes a draft off the page. */
  function close(review) {
    review.card.remove();
    reviews.delete(review);
  }

  /** Shows a draft for review, above any earlier ones. */
  function showDraft(draft, request, configText) {
    const review = draftReview(draft, request, (message, keptConfig) => {
      close(review);
      // The next request goes on from the result, unless another config was typed meanwhile.
      const goesOn = request.currentConfig !== undefined && fields.config.value === configText;
      if (keptConfig != null && goesOn) {
        fields.config.value = JSON.stringify(keptConfig);
        fields.config.dispatchEvent(new Event("input"));
      }
      replaceContent(outcome, message, " ", draftRecordLink(draft));
      fields.prompt.focus();
      fields.prompt.select();
    });
    reviews.add(review);
    drafts.prepend(review.card);
  }

  /** Asks for a draft. Earlier ones go, except those that the person has written in. */
  async function generate() {
    const request = fields.read();
    const configText = fields.config.value;
    replaceContent(outcome);
    for (const review of reviews) {
      if (review.hasTyping()) {
        replaceContent(review.card.querySelector("h2"), "An earlier draft, with what you typed");
      } else {
        close(review);
      }
    }
    describe(await apiGet("dashboard/playground"));
    const answer = await askWithCancel(waiting, request);
    if (answer.error) {
      return [html("span.bad", answer.error), " ", draftRecordLink(answer)];
    }
    showDraft(await client.startReview(answer), request, configText);
  }

  const buttons = html("div.controls", submitButton("Generate"), waiting);
  const form = actionForm(generate, fields.content, buttons);
  const content = [html("h1", "Playground"), notes, card(null, form, outcome), drafts];
  return { describe, content };
}

/** Shows the form for a request, and under it the drafts that wait for a review. */
export async function playgroundView() {
  const suite = await apiGet("dashboard/playground");
  thePlayground ??= makePlayground(suite);
  thePlayground.describe(suite);
  return thePlayground.content;
}
