prompts:
  - >-
    [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "{{ image }}"}},
    {"type": "text", "text": "Is this {{ city }}?"}]}]
providers: [openai:gpt-4.1]
defaultTest:
  assert: [{type: contains, value: Paris}]
tests:
  - vars: {city: Paris, image: file://files/dot.gif}
  - vars: {city: Rome, image: "https://example.com/rome.png"}
