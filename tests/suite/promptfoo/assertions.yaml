prompts: ["{{ text }}"]
providers: [echo]
tests:
  - {vars: {text: "a"}, assert: [{type: contains-any, value: "a\nb"}]}
  - {vars: {text: "甲"}, assert: [{type: not-contains-any, value: "甲，乙"}]}
  - {vars: {text: 'say "hi", then go'}, assert: [{type: contains-all, value: '"say ""hi"",", go'}]}
  - {vars: {text: "costs 1.1"}, assert: [{type: contains, value: 1.10}]}
  - {vars: {text: "true"}, assert: [{type: equals, value: True}]}
  - {vars: {text: "a,b", xs: [1, 2]}, assert: [{type: not-contains, value: "{{ xs }}"}]}
  - {vars: {text: "is 1,2", xs: [1, 2]}, assert: [{type: not-contains, value: "{{ xs }}"}]}
  - {vars: {text: "From a file: {{ nobody }}"}, assert: [{type: equals, value: file://files/note.txt}]}
  - {vars: {text: "From a file: {{ nobody }}"}, assert: [{type: contains-any, value: [file://files/note.txt]}]}
  - {vars: {text: 'So {"n": "1"}'}, assert: [{type: contains-json, value: "properties: {n: {type: number}}"}]}
  - {vars: {text: "x {{ y"}, assert: [{type: contains, value: "{% raw %}{{ y{% endraw %}"}]}
  - {vars: {text: "code", code: c}, assert: [{type: not-contains, value: "{% raw %}{{ code }}{% endraw %}"}]}
