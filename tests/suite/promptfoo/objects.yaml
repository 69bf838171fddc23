# The import says: printed [object Object] there
prompts: ["Serve {{ user }}"]
providers: [echo]
tests: [{vars: {user: {name: Ann}}, assert: [{type: contains, value: Serve}]}]
