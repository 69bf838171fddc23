// The dashboard's link to its server.

const HOME = "overview";
const NAVIGATION = {
  overview: "Overview",
  runs: "Runs",
  compare: "Compare",
  records: "Records",
  annotate: "Annotate",
  playground: "Playground",
  evolution: "Evolution",
};
const client = new GenesisClient({ token: sessionStorage.getItem("genesis-token") });

function tokenForm() {
  const input = h("input", { type: "password", autocomplete: "current-password", required: true, pattern: "[ -~]+", "data-focus": true });
  const onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem("genesis-token", (client.token = input.value.trim()));
    show();
  };
  const refused = client.token && h("p.bad", "That token does not open the dashboard.");
  return card("This server needs its token", h("form.controls", { onsubmit }, field("GENESIS_TOKEN", input), h("button.primary", "Open")), refused);
}

async function api(path, query = {}, body = undefined) {
  try {
    return await client.request(address(`api/${path}`, query).slice(1), body);
  } catch (error) {
    throw [401, 403].includes(error.status) ? Object.assign(error, { remedy: tokenForm }) : error;
  }
}

const source = {
  run: (run) => api("dashboard/run", { run }),
  case: ({ run, suite, id }) => api("dashboard/case", { run, suite, id }),
  history: ({ run, suite }) => api("dashboard/history", { run, suite }),
};

// Asked without an error, so that a visit before signing in leaves none in the console.
const needsToken = client.token ? Promise.resolve(false) : client.request("/access").then((access) => access.needsToken);
for (const [name, view] of views) {
  views.set(name, async (query) => (!client.token && (await needsToken) ? tokenForm() : view(query)));
}
