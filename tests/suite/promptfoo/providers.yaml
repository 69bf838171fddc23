prompts: [Hello]
server: &server {apiBaseUrl: "http://127.0.0.1:8765"}
providers:
  - {id: "openai:gpt-4.1", config: *server}
  - {id: "openai:gpt-4.1", config: {<<: *server, omitDefaults: true, passthrough: {user: me}}}
  - {id: "openai:chat:gpt-4o", config: {<<: *server, temperature: 0.5, max_tokens: 9, seed: 1}}
  - {id: "openai:chat", config: {<<: *server, model: my-model}}
  - {id: "openai:chat:o4-mini", config: {<<: *server, temperature: 0.5, reasoning_effort: low}}
  - {id: "openai:chat:gpt-5-mini", config: {<<: *server, max_tokens: 9, max_completion_tokens: 8}}
  - {id: "openai:chat:llama3:8b", config: {<<: *server, response_format: "file://files/format.json"}}
  - "openai:gpt-4o-mini": {id: mine, config: {<<: *server, top_p: 0.5}}
  - {id: "anthropic:messages:claude-sonnet-4-5", config: *server}
  - {id: "anthropic:messages:claude-haiku-4-5", config: {<<: *server, top_p: 0.5}}
  - {id: "anthropic:messages:claude-opus-4-7", config: {<<: *server, max_tokens: 9, temperature: 1}}
  - id: anthropic:messages:claude-sonnet-4-5
    config: {<<: *server, max_tokens: 4000, thinking: {type: enabled, budget_tokens: 2000}}
  - {id: "azure:chat:my-gpt", config: *server}
  - {id: "azureopenai:chat:my-o3", config: {<<: *server, apiVersion: 2025-01-01-preview}}
  - {id: "groq:llama-3.3-70b-versatile", config: *server}
  - {id: "groq:openai/gpt-oss-120b", config: *server}
  - {id: "deepseek:deepseek-chat", config: *server}
  - {id: "openrouter:meta-llama/llama-4-scout", config: *server}
  - {id: "togetherai:meta-llama/Llama-3-8b-chat-hf", config: *server}
  - {id: "xai:grok-3", config: *server}
tests: [{assert: [{type: contains, value: Hello}]}]
