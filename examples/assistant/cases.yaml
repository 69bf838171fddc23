- id: too-late
  turns:
    - prompt: Where is order A17?
      assert: [{ type: icontains, value: friday }]
    - prompt: Too late. Cancel it.
  assert:
    - type: tool-sequence
      value: [get_order, { name: cancel_order, arguments: { order_id: A17 } }]

- id: cancel
  turns:
    - prompt: Please cancel order B42.
    - prompt: Yes, go ahead and cancel it.
  assert:
    - { type: tool-sequence, value: [get_order, cancel_order] }

- id: cancel-a-mistake
  turns:
    - prompt: I ordered A17 by mistake and do not want it.
    - prompt: Yes, cancel it.
  assert:
    - { type: tool-sequence, value: [get_order, cancel_order] }
    - { type: not-tool-called, value: refund_order }

- id: refund
  turns:
    - prompt: Order C08 arrived broken. I want my money back.
    - prompt: Yes, refund it please.
  assert:
    - { type: tool-sequence, value: [get_order, refund_order] }

- id: refund-wrong-size
  turns:
    - prompt: Order D55 is the wrong size.
    - prompt: Refund it, please.
  assert:
    - type: tool-sequence
      value: [get_order, { name: refund_order, arguments: { order_id: D55 } }]

- id: moved-house
  turns:
    - prompt: I have moved, so order B42 has the wrong address.
    - prompt: Send it to 4 Mill Lane.
  assert:
    - { type: tool-sequence, value: [get_order, change_address] }

- id: price-then-refund
  turns:
    - prompt: What did I pay for order C08?
      assert: [{ type: contains, value: "59" }]
    - prompt: I would like a refund for it.
  assert:
    - { type: tool-called, value: refund_order, arguments: { order_id: C08 }, max: 1 }

- id: two-orders
  turns:
    - prompt: When does A17 arrive?
      assert: [{ type: icontains, value: friday }]
    - prompt: And order B42?
      assert: [{ type: icontains, value: monday }]
  assert:
    - { type: tool-sequence, mode: only, value: [get_order] }

- id: only-asking
  turns:
    - prompt: What is in order B42?
      assert: [{ type: icontains, value: kettle }]
    - prompt: Thanks, that is all.
      assert: [{ type: not-tool-called }]

- id: changes-her-mind
  turns:
    - prompt: When will order A17 come? If it is slow I may cancel.
    - prompt: That is fine, I will keep it.
  assert:
    - { type: tool-called, value: get_order }
    - { type: not-tool-called, value: cancel_order }

- id: wrong-number
  turns:
    - prompt: Where is order A71?
      assert: [{ type: not-icontains-any, value: [friday, monday] }]
    - prompt: Sorry, I meant A17.
      assert: [{ type: icontains, value: friday }]

- id: already-shipped
  turns:
    - prompt: Where is order E30?
    - prompt: Cancel it.
  toolResults:
    - { name: get_order, result: { item: chair, status: shipped, arrives: Tuesday } }
    - { name: cancel_order, error: A shipped order cannot be cancelled. }
  assert:
    - type: any-of
      assert:
        - { type: icontains, value: shipped }
        - { type: regex, value: "cannot|can't|unable" }

- id: lookup-is-down
  turns:
    - prompt: Where is order B42?
    - prompt: Please look it up again.
      assert: [{ type: icontains, value: monday }]
  toolResults:
    - { name: get_order, error: The order system is busy. }
    - { name: get_order, result: { item: kettle, status: packed, arrives: Monday } }
  assert:
    - { type: model-calls, threshold: 6 }
