// The view `annotate` lets a person score records: 1 to 5 three times, a comment, and Enter.

/** What a person scores. These are the fields that the server's `human-eval` route takes. */
const ASPECTS = ["correctness", "intentMatch", "quality"].map(metricNamed);
const HUMAN_SCORES = ["1", "2", "3", "4", "5"];
const ANNOTATOR_STORAGE_KEY = "genesis-annotator";

/** Shows how far people agree with the automatic scores, once anything has been scored. */
function agreementCard(agreements) {
  if (agreements.length === 0) {
    return null;
  }
  const rows = agreements.map(({ aspect, count, agreement, kappa }) => [
    metricNamed(aspect).title,
    count,
    valueText("rate", agreement),
    kappa?.toFixed(2) ?? NO_VALUE,
  ]);
  const note =
    "Agreeing means that a person's 4 or 5 goes with an automatic score " +
    "that reaches its threshold.";
  return card(
    "People and the automatic scores",
    table(["Score", "Labels", "Agree", "Cohen's kappa"], rows),
    quiet(note),
  );
}

/** Makes the radio buttons for one aspect. The very first of the form takes the focus. */
function aspectFieldset(aspect, onkeydown) {
  const radios = HUMAN_SCORES.map((score) => {
    const input = html("input", {
      type: "radio",
      name: aspect.name,
      value: score,
      required: true,
      "data-focus": aspect === ASPECTS[0] && score === HUMAN_SCORES[0],
    });
    return html("label", input, score);
  });
  return html("fieldset", { onkeydown }, html("legend", aspect.title), radios);
}

/** Makes the form that scores a record. It calls `moveOn({ saved })` when it is done with it. */
function scoreForm(record, moveOn) {
  const status = html("p", { role: "status" });
  const comments = html("input", { name: "comments", autocomplete: "off" });
  const annotator = html("input", {
    value: localStorage.getItem(ANNOTATOR_STORAGE_KEY) ?? "",
    placeholder: "anonymous",
    size: 10,
  });
  const fieldsets = ASPECTS.map((aspect, index) => {
    return aspectFieldset(aspect, (event) => handleKey(event, index));
  });
  const controls = html(
    "div.controls",
    fieldsets,
    field("Comment", comments),
    field("Your name", annotator),
    submitButton("Save"),
    button("Skip", skip),
  );
  const hint = quiet("Type 1 to 5 three times, then a comment, then Enter. n skips.");
  const form = html("form", { onsubmit: submit }, controls, hint, status);
  return form;

  /** Handles a key in an aspect: n skips the record, and a score moves on to the next control. */
  function handleKey(event, aspectIndex) {
    if (event.ctrlKey || event.metaKey || event.altKey) {
      return;
    }
    if (event.key === "n") {
      skip();
    } else if (HUMAN_SCORES.includes(event.key)) {
      event.preventDefault();
      form.elements[ASPECTS[aspectIndex].name].value = event.key;
      const nextControl = fieldsets[aspectIndex + 1]?.querySelector("input") ?? comments;
      nextControl.focus();
    }
  }

  /** Leaves the record as it is. */
  function skip() {
    moveOn({ saved: false });
  }

  /** Saves the form, or shows why that failed. */
  function submit(event) {
    event.preventDefault();
    runAndReport(status, save);
  }

  /** Sends the scores, and remembers the person's name for the next record. */
  async function save() {
    localStorage.setItem(ANNOTATOR_STORAGE_KEY, annotator.value);
    const scores = {};
    for (const { name } of ASPECTS) {
      scores[name] = Number(form.elements[name].value);
    }
    await apiPost(`${recordPath(record.id)}/human-eval`, {
      ...scores,
      comments: comments.value || undefined,
      annotator: annotator.value || undefined,
    });
    moveOn({ saved: true });
  }
}

/** Makes the button that adds the latest run's answers to the records that can be scored. */
function importRunView() {
  const status = html("span", { role: "status" });
  const importButton = button("Add the latest run's answers", () => {
    postAndReload(status, "dashboard/import");
  });
  return html("p", importButton, " ", status);
}

/** Says that there is nothing to score. */
function emptyQueueCard(source, queue) {
  if (source === "test" || queue.total > 0) {
    return emptyCard("Nothing is left in the queue.");
  }
  return noRecordsCard();
}

/** Says how much of the queue is left. */
function queueFacts({ unlabelled, total }) {
  const left = `${numberText(unlabelled)} of ${numberText(total)} unlabelled`;
  return quiet(`${left}; rejected and low-scoring ones come first.`);
}

/** Shows what a person needs to score a record. Other scores are folded away. */
function scoredRecordCard(record) {
  const change = changeView("The answer", record.currentConfig, record.generatedConfig);
  const answer = change ?? [html("h3", "The answer"), configView(answerOf(record))];
  return card(
    ["Asked ", actionBadge(record)],
    requestView(record),
    answer,
    folded("Automatic and earlier scores", scoresView(record)),
  );
}

/** Offers the record that the query's `id` names, or else the queue's first after `skip`. */
async function annotateView({ source = "production", id: chosenId, skip = 0 }) {
  const [queue, agreements] = await Promise.all([
    apiGet("dashboard/queue", { source, skip }),
    apiGet("dashboard/agreement", { source }),
  ]);
  const record = chosenId ? await apiGet(recordPath(chosenId)) : queue.record;

  /** Shows the next record of the queue. */
  function moveOn({ saved }) {
    // A saved record leaves the front of the queue, unless it had been scored before.
    const leavesFront = saved && record.humanEval.length === 0;
    let nextSkip = Number(skip);
    if (!chosenId && !leavesFront) {
      nextSkip += 1;
    }
    rewriteAddress("annotate", { source, skip: nextSkip || null });
    showCurrentView();
  }

  const heading = [
    sourceTabs("annotate", source),
    html("h1", "Annotate"),
    source === "test" && importRunView(),
  ];
  if (!record) {
    return [heading, emptyQueueCard(source, queue), agreementCard(agreements)];
  }
  const recordLink = link("record", { id: record.id }, "The whole record");
  return [
    heading,
    queueFacts(queue),
    card(null, scoreForm(record, moveOn)),
    scoredRecordCard(record),
    card(null, promoteView(record), html("p", recordLink)),
    agreementCard(agreements),
  ];
}

views.set("annotate", annotateView);
