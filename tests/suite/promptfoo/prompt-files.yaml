prompts:
  file://files/prompts.csv: table
  file://files/lines.csv: lines
  file://files/document.json: document
providers: [echo]
tests: file://files/tests.csv
