- id: late-order
  prompt: This is Ada. My order 1042 has not arrived.
  assert:
    - { type: contains-all, value: [Ada, "1042"] }
    - { type: icontains, value: support team }

- id: wrong-size
  prompt: The shoes in order 2077 are too small. Thanks, Bo
  assert:
    - { type: contains-all, value: [Bo, "2077"] }
    - { type: icontains, value: support team }

- id: stays-short
  prompt: Can I still cancel order 3150? Chen
  assert:
    - { type: length, unit: words, max: 150 }
