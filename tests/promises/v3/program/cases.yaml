- id: hours
  prompt: When do you open?
  assert:
    - { type: contains, value: nine }
- id: sunday
  prompt: And on Sunday?
  assert:
    - { type: contains, value: nine }
