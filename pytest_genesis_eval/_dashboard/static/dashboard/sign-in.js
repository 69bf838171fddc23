// If the server needs a token, this module asks for it: before the first view, and again whenever
// the server refuses the one that this tab has.

import { GenesisClient } from "../genesis-client.js";
import { showCurrentView } from "../router.js";
import { actionForm, button } from "../shared/actions.js";
import { html } from "../shared/dom.js";
import { parseExactly } from "../shared/json.js";
import { card, field, quiet, submitButton } from "../shared/widgets.js";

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

export const client = new DashboardClient({ token: sessionStorage.getItem(TOKEN_STORAGE_KEY) });

/** The open question for a new token, which all the refused requests wait on. */
let tokenQuestion = null;

/** Makes the form that asks for the token, and calls `onAccepted` once the server takes one. */
function tokenForm(onAccepted) {
  const input = html("input", {
    type: "password",
    autocomplete: "current-password",
    required: true,
    pattern: "[ -~]+",
    "data-focus": true,
  });

  /** Tries the token, and keeps a good one for as long as this tab is open. */
  async function signIn() {
    const token = input.value.trim();
    try {
      await new GenesisClient({ token }).request("/api/dashboard/suite");
    } catch (error) {
      input.select();
      throw isRefusal(error) ? new Error("That token does not open the dashboard.") : error;
    }
    client.token = token;
    sessionStorage.setItem(TOKEN_STORAGE_KEY, token);
    await onAccepted();
  }

  const controls = html("div.controls", field("GENESIS_TOKEN", input), submitButton("Open"));
  return actionForm(signIn, controls);
}

/** Shows the form that asks for the server's token. */
function signInCard() {
  return card(
    "This server needs its token",
    quiet("It is the value that GENESIS_TOKEN had when the server was started."),
    tokenForm(showCurrentView),
  );
}

/** Asks for a new token above the page, which stays as it is. Says whether one was given. */
function askForNewToken() {
  tokenQuestion ??= new Promise((resolve) => {
    const dialog = html(
      "dialog.card",
      { "aria-label": "The server's token has changed" },
      html("h2", "The server's token has changed"),
      html("p", "Enter the new one to go on. Nothing that you typed is lost."),
      tokenForm(() => dialog.close("accepted")),
      button("Not now", () => dialog.close()),
    );
    dialog.addEventListener("close", () => {
      dialog.remove();
      tokenQuestion = null;
      resolve(dialog.returnValue === "accepted");
    });
    document.body.append(dialog);
    dialog.showModal();
  });
  return tokenQuestion;
}

/** Says whether the server needs a token. Its route never refuses, so the console stays clean. */
async function askIfTokenIsNeeded() {
  const access = await new GenesisClient().request("/access");
  return access.needsToken;
}

let isKnownToBeOpen = false;

/** Wraps a view so that it shows the sign-in form for as long as a needed token is missing. */
export function behindSignIn(view) {
  return async (query) => {
    if (!client.token && !isKnownToBeOpen) {
      if (await askIfTokenIsNeeded()) {
        return signInCard();
      }
      isKnownToBeOpen = true;
    }
    return view(query);
  };
}
