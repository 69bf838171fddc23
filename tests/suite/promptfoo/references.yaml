prompts: [{$ref: "#/shared/prompt"}]
providers: [echo]
shared:
  prompt: "{{ word }} world"
  greets: {type: starts-with, value: hello}
  a/b: [{$ref: "#/shared/greets"}, {type: contains, value: world}]
tests:
  - vars: {word: hello}
    assert: [{$ref: "#/shared/greets"}]
  - vars: {word: bye}
    assert: {$ref: "#/shared/a~1b"}
  - vars: {$ref: "#/tests/0/vars"}
    assert: [{$ref: "#/shared/greets", value: bye}]
