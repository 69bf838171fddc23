prompts: ["Both {{ a }} and {{\n a }}"]
providers: [echo]
tests: [{vars: {a: filled}, assert: [{type: contains, value: filled}]}]
