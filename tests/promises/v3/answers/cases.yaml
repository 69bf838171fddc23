- { id: total, prompt: What is my total? }
- { id: thanks, prompt: Thank you. }
- id: polite
  prompt: Hello.
  assert:
    - { type: llm-rubric, value: It is polite. }
- id: flaky
  prompt: Are you open?
  assert:
    - { type: contains, value: "Yes" }
    - { type: not-contains, value: "No" }
- { id: corrected, prompt: Count to one., schema: { type: array } }
- id: talk
  turns:
    - { prompt: Good morning. }
    - { prompt: When do you open? }
