prompts: [file://files/looped-chat.json]
providers: [echo]
defaultTest:
  assert: [{type: contains, value: Paris}]
tests:
  - vars: {earlier: [], question: Paris?}
  - vars: {earlier: [{q: Oslo?, a: Norway.}, {q: Bern?, a: "Switzerland.\nYes."}], question: Rome?}
