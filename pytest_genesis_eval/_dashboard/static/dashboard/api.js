// This script is the dashboard's link to its server.

const TOKEN_STORAGE_KEY = "genesis-token";

/** Says whether an error is the server's refusal to let this caller in. */
function isRefusal(error) {
  return error.status === 401 || error.status === 403;
}

/** This client asks for a new token when its own is refused, and then sends the request again. */
class DashboardClient extends GenesisClient {
  /** Sends a request. A refused one never reached its route, so it is safe to repeat. */
  async request(path, body, options) {
    const sentToken = this.token;
    try {
      return await super.request(path, body, options);
    } catch (error) {
      if (!isRefusal(error) || !(await askIfTokenIsNeeded())) {
        throw error;
      }
    }
    if (this.token === sentToken && !(await askForNewToken())) {
      throw new Error("The server's token has changed. Try again, and enter the new one.");
    }
    return this.request(path, body, options);
  }

  /** Reads JSON without rounding its long integers. */
  parse(text) {
    return parseExactly(text);
  }
}

const client = new DashboardClient({ token: sessionStorage.getItem(TOKEN_STORAGE_KEY) });

/** Gets JSON from a path under `/api`. */
function apiGet(path, query = {}) {
  return client.request(withQuery(`/api/${path}`, query));
}

/** Posts JSON to a path under `/api`, and returns the answer. */
function apiPost(path, body = {}) {
  return client.request(`/api/${path}`, body);
}

/** Returns the path of a stored record under `/api`. */
function recordPath(recordId) {
  return `eval/records/${encodeURIComponent(recordId)}`;
}

/** Where the views `run` and `case` read from. */
const runStore = {
  /** Returns a run without its samples. */
  outline(run) {
    return apiGet("dashboard/run", { run });
  },

  /** Returns one case with its samples. */
  async case({ run, suite, id }) {
    return withRepeatsPutBack(await apiGet("dashboard/case", { run, suite, id }));
  },

  /** Returns the ids of a suite's cases that hold a text. */
  search({ run, suite, text }) {
    return apiGet("dashboard/search", { run, suite, text });
  },

  /** Returns each case's marks up to this run, and the flakiest cases. */
  history({ run, suite }) {
    return apiGet("dashboard/history", { run, suite });
  },
};
