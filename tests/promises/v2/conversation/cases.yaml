- id: too-late
  vars: { day: Friday }
  turns:
    - prompt: Where is order A17?
      assert:
        - { type: contains, value: "{{ day }}", template: true }
        - { type: retrieved, value: [Friday] }
    - prompt: Too late. Cancel it.
  toolResults:
    - { name: get_order, arguments: { order_id: A17 }, result: { arrives: Friday } }
    - { name: cancel_order, error: It has been sent. }
  assert:
    - { type: tool-sequence, value: [get_order, cancel_order], mode: exact }
    - { type: model-calls, threshold: 4 }
    - { type: llm-rubric, value: Does not say that the order was cancelled }
    - type: any-of
      assert:
        - { type: number, value: 17 }
        - { type: icontains, value: could not }
