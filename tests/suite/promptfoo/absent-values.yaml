prompts:
  - |-
    {{ tone | default("formal") }} / {{ tone | default("formal", true) }} / {{ tone or "plain" }}
    [{{ tone }}] [{{ tone | upper }}] [{{ tone | dump }}] [{{ tone | length }}] [{{ user.name }}]
    {% if tone %}yes{% elseif tone is defined %}empty{% else %}missing{% endif %}
    {{ tone == null }} {{ tone === null }} [{{ user.address.city }}] [{{ namespace }}]
providers: [echo]
defaultTest:
  assert: [{type: starts-with, value: "formal /"}]
tests:
  - vars: {tone: warm, user: {name: Ann, address: {city: Oslo}}}
  - vars: {}
  - vars: {tone: null, user: null}
  - vars: {tone: "", user: {}}
