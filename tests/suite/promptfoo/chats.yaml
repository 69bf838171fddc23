prompts:
  - file://files/yaml-chat.txt
  - file://files/chat.yaml
  - file://files/chats.jsonl
  - file://files/dumped-values.json
  - file://files/text-parts.json
providers: [echo]
defaultTest:
  assert: [{type: contains, value: Paris}]
tests:
  - vars: {role: guide, question: Where is Paris?}
  - vars: {role: 导游, question: 'Say "Rome" \ twice'}
