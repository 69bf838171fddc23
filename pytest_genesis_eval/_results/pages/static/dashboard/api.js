// This script is the dashboard's link to its server.

const TOKEN_STORAGE_KEY = "genesis-token";
const client = new GenesisClient({ token: sessionStorage.getItem(TOKEN_STORAGE_KEY) });

/** Calls a path under `/api`. If the token is refused, the error's `remedy` asks for another. */
async function callApi(path, body) {
  try {
    return await client.request(`/api/${path}`, body);
  } catch (error) {
    if (error.status === 401 || error.status === 403) {
      error.remedy = signInCard;
    }
    throw error;
  }
}

/** Gets JSON from a path under `/api`. */
function apiGet(path, query = {}) {
  return callApi(withQuery(path, query));
}

/** Posts JSON to a path under `/api`, and returns the answer. */
function apiPost(path, body = {}) {
  return callApi(path, body);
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

  /** Returns each case's marks up to this run, and the flakiest cases. */
  history({ run, suite }) {
    return apiGet("dashboard/history", { run, suite });
  },
};
