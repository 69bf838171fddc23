// If the server needs a token, this script has every view ask for it first.

/** Shows the form that asks for the server's token. */
function signInCard() {
  const input = html("input", {
    type: "password",
    autocomplete: "current-password",
    required: true,
    pattern: "[ -~]+",
    "data-focus": true,
  });

  /** Keeps the token for as long as this tab is open, and tries the view again. */
  function signIn(event) {
    event.preventDefault();
    client.token = input.value.trim();
    sessionStorage.setItem(TOKEN_STORAGE_KEY, client.token);
    showCurrentView();
  }

  const controls = [field("GENESIS_TOKEN", input), submitButton("Open")];
  return card(
    "This server needs its token",
    html("form.controls", { onsubmit: signIn }, controls),
    client.token && html("p.bad", "That token does not open the dashboard."),
  );
}

/** Says whether the server needs a token that this tab does not have. */
async function askIfTokenIsMissing() {
  if (client.token) {
    return false;
  }
  // This route answers without an error, so a visit before signing in leaves none in the console.
  const access = await client.request("/access");
  return access.needsToken;
}

const tokenWasMissing = askIfTokenIsMissing();

/** Wraps a view so that it shows the sign-in form for as long as a needed token is missing. */
function behindSignIn(view) {
  return async (query) => {
    if (!client.token && (await tokenWasMissing)) {
      return signInCard();
    }
    return view(query);
  };
}

for (const [viewName, view] of views) {
  views.set(viewName, behindSignIn(view));
}
