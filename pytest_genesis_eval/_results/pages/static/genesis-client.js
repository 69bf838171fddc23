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
  /** Makes a client that puts `baseUrl` before each path, and sends `token` if it has one. */
  constructor({ baseUrl = "", token } = {}) {
    this.baseUrl = baseUrl;
    this.token = token;
  }

  /**
   * Sends a GET, or a POST if there is a body, and returns the JSON of the answer.
   * A failure throws an Error that has the HTTP `status`.
   */
  async request(path, body) {
    const headers = { "content-type": "application/json" };
    if (this.token) {
      headers.authorization = `Bearer ${this.token}`;
    }
    const response = await fetch(this.baseUrl + path, {
      method: body === undefined ? "GET" : "POST",
      headers,
      body: JSON.stringify(body),
    });
    // An answer that is not JSON, such as a proxy's error page, counts as empty.
    const answer = await response.json().catch(() => ({}));
    if (!response.ok) {
      const error = new Error(answer.error ?? `The server answered ${response.status}.`);
      error.status = response.status;
      throw error;
    }
    return answer;
  }

  /**
   * Asks for a draft, and returns its `evalId`, `config` and `success`, with the three ways to end
   * its review: `accept`, `modify` and `reject`. The review is timed from this method's return.
   */
  async generate(request) {
    const client = this;
    const draft = await client.request("/api/ai/generate", request);
    const { evalId } = draft;

    /** Tells the server of something that happened to this draft. */
    function sendEvent(event) {
      return client.request("/api/eval/events", { evalId, event });
    }

    try {
      await sendEvent("ai_generation_completed");
    } catch {
      // A lost event is not worth losing the draft.
    }
    const shownAt = performance.now();

    /** Tells the server what the user did with this draft, and how long that took. */
    async function endReview(action, details) {
      const reviewDuration = Math.round(performance.now() - shownAt);
      await client.request("/api/eval/user-action", { evalId, action, reviewDuration, ...details });
      await sendEvent(action === "reject" ? "ai_draft_rejected" : "ai_draft_accepted");
    }

    return {
      ...draft,
      accept: () => endReview("accept"),
      modify: (finalConfig, feedback) => endReview("modify", { finalConfig, feedback }),
      reject: (feedback) => endReview("reject", { feedback }),
    };
  }
}
