- id: stock
  prompt: How many are left?
  assert:
    - { type: tool-called, value: count }
    - { type: tool-called, value: reserve, allowCrash: true }
