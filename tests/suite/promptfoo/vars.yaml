prompts: ["<{{ a }}|{{ b }}>\n", file://files/prompt.md]
providers: [echo]
defaultTest:
  assert: [{type: not-contains, value: "{{ '{{' }} secret }}"}]
tests:
  - vars: {a: "ends with a line end\n", b: "two\n\n"}
  - vars: {a: "{{ b }}!", b: "{{ c }}", c: deep}
  - vars: {a: "Dear {{ secret }}", b: "{{ c | upper }}", c: x, d: "{b}"}
  - vars: {a: [one, two], b: file://files/note.txt}
  - vars: {a: file://files/data.yaml, b: file://files/data.json}
