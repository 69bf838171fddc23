- id: plants
  prompt: &ask Give this invoice's number, total and currency as JSON.
  attachments: [documents/plants.txt]
  assert:
    - type: matches
      value: { number: A-1042, total: 37.5, currency: EUR }

- id: repair
  prompt: *ask
  attachments: [documents/repair.txt]
  assert:
    - type: matches
      value: { number: 007, total: 80, currency: USD }
