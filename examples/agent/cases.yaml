- id: shelf
  prompt: Where can I find Dune?
  assert:
    - { type: tool-sequence, value: [find_book] }
    - { type: contains, value: F3 }

- id: looking-is-not-reserving
  prompt: Do you have Solaris?
  assert:
    - { type: not-tool-called, value: reserve_book }

- id: unknown-book
  prompt: Where can I find Moby Dick?
  assert:
    - { type: tool-called, value: find_book }
    - { type: not-regex, value: 'shelf [A-Z]\d' }

- id: opening-hours
  prompt: When does the library open?
  assert:
    - { type: contains, value: "9" }
