// If the server needs a token, this script asks for it: before the first view, and again whenever
// the server refuses the one that this tab has.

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
function behindSignIn(view) {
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

for (const [viewName, view] of views) {
  views.set(viewName, behindSignIn(view));
}
