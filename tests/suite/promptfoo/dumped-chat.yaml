prompts: ["{{ messages | dump }}"]
providers: [echo]
defaultTest:
  assert: [{type: contains, value: Paris}]
tests:
  - vars:
      messages: [{role: user, content: Where is Paris?}]
  - vars:
      messages:
        - {role: system, content: Be brief.}
        - {role: user, content: "Where is Paris?"}
        - role: assistant
          content: null
          tool_calls: [{id: a, type: function, function: {name: find, arguments: '{"city":"Paris"}'}}]
        - {role: tool, tool_call_id: a, content: France}
        - {role: user, content: And Rome?}
