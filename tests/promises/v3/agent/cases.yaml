- id: where
  prompt: Where is order A17?
  toolResults:
    - { name: get_order, result: { day: Friday } }
  assert:
    - { type: contains, value: Friday }
