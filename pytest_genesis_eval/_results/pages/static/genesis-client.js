/**
 * A client for an editor. Copy this file; it needs nothing else.
 *
 *   const client = new GenesisClient({ baseUrl: "/ai" });
 *   const draft = await client.generate({ prompt, currentConfig, context: { userId } });
 *   render(draft.config);
 *   await draft.accept();        // or draft.modify(editedConfig), or draft.reject("why")
 *
 * The server refuses other origins, so point `baseUrl` at your own back end, which forwards the
 * calls and adds the editor's token. Give `token` only where its holder may see it.
 */
class GenesisClient {
  constructor({ baseUrl = "", token } = {}) {
    this.baseUrl = baseUrl;
    this.token = token;
  }

  /** GET, or POST if there is a body. A failure throws an Error with `status`. */
  async request(path, body) {
    const headers = { "content-type": "application/json" };
    if (this.token) headers.authorization = `Bearer ${this.token}`;
    const method = body === undefined ? "GET" : "POST";
    const response = await fetch(this.baseUrl + path, { method, headers, body: JSON.stringify(body) });
    const answer = await response.json().catch(() => ({}));
    if (response.ok) return answer;
    throw Object.assign(new Error(answer.error ?? `The server answered ${response.status}.`), { status: response.status });
  }

  /** Gives {evalId, config, success}, and the three ways to end its review, which is timed. */
  async generate(request) {
    const draft = await this.request("/api/ai/generate", request);
    const { evalId } = draft;
    const send = (event) => this.request("/api/eval/events", { evalId, event });
    await send("ai_generation_completed").catch(() => {}); // not worth losing the draft
    const shownAt = performance.now();
    const review = async (action, more) => {
      const reviewDuration = Math.round(performance.now() - shownAt);
      await this.request("/api/eval/user-action", { evalId, action, reviewDuration, ...more });
      await send(action === "reject" ? "ai_draft_rejected" : "ai_draft_accepted");
    };
    return {
      ...draft,
      accept: () => review("accept"),
      modify: (finalConfig, feedback) => review("modify", { finalConfig, feedback }),
      reject: (feedback) => review("reject", { feedback }),
    };
  }
}
