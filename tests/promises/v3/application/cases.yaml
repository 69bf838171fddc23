- id: where
  prompt: Where is order A17?
  assert:
    - { type: tool-called, value: get_order, min: 1, max: 1 }
    - { type: contains, value: Friday }
- { id: handed-over, prompt: I want a refund. }
- { id: handed-over-too, prompt: Please refund me. }
- { id: raises, prompt: Crash after asking. }
- { id: shortcut, prompt: Ping }
