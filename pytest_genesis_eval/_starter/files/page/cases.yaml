- id: add-title
  prompt: Add a title saying "Summer Sale"
  currentConfig: []
  expectedResult:
    components: [Text]
    properties: { content: Summer Sale }
    changes: { added: 1 }

- id: change-title
  prompt: Change the title to "Sold out"
  currentConfig: &page
    - { id: title, type: 1, data: { content: Summer Sale } }
    - { id: buy, type: 5, data: { text: Buy } }
  expectedResult:
    properties: { content: Sold out }
    changes: { modified: [title] }

- id: delete-button
  prompt: Delete the button
  currentConfig: *page
  expectedResult:
    changes: { removed: [buy] }
