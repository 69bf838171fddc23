# The import says: parts of text are sent as one text
prompts:
  - '[{"role": "user", "content": [{"type": "text", "text": "Read:"}, {"type": "text", "text": "{{ a }}"}]}]'
providers: [echo]
tests: [{vars: {a: this}, assert: [{type: contains, value: this}]}]
