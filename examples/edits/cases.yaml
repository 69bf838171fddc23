- id: plain
  prompt: Please send my parcel to Oslo.
  assert: [{ type: equals, path: $.city, value: Oslo }]

- id: moved
  prompt: I have moved to Lisbon, so deliver it there.
  assert: [{ type: equals, path: $.city, value: Lisbon }]

- id: angry
  prompt: Third time I ask! It goes to Dublin.
  assert: [{ type: equals, path: $.city, value: Dublin }]

- id: two-cities
  prompt: Not Paris, it should go to Lyon.
  assert: [{ type: equals, path: $.city, value: Lyon }]

- id: question
  prompt: Can you ship it to our office in Madrid?
  assert: [{ type: equals, path: $.city, value: Madrid }]

- id: german
  prompt: Bitte liefern Sie nach München.
  assert: [{ type: equals, path: $.city, value: Munich }]
