// Every view has an address: #/name?query.

let latestVisit = 0;

async function show() {
  const visit = ++latestVisit;
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const name = path || HOME;
  const main = document.querySelector("main");
  let content;
  try {
    if (!views.has(name)) throw new Error("There is no such page.");
    content = await views.get(name)(Object.fromEntries(new URLSearchParams(search)));
  } catch (error) {
    content = error.remedy?.() ?? card("This cannot be shown", h("p.bad", { role: "alert" }, error.message));
  }
  if (visit !== latestVisit) return;
  const item = ([view, title]) => h("a", { href: address(view), "aria-current": view === name && "page" }, title);
  replace(document.querySelector("nav"), h("strong", "genesis-eval"), Object.entries(NAVIGATION).map(item));
  replace(main, content);
  document.title = `${NAVIGATION[name] ?? name} · genesis-eval`;
  scrollTo(0, 0);
  (main.querySelector("[data-focus]") ?? main).focus({ preventScroll: true });
}

addEventListener("hashchange", show);
show();
