- id: hours
  prompt: When do you open?
  assert:
    - { type: contains, value: nine }
