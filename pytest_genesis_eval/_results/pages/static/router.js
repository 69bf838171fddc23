// This script shows the view at the current address, `#/name?query`. It comes last in a page.

let latestVisit = 0;

/** Returns the view's name and the query that the current address gives. */
function currentAddress() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return {
    viewName: path || HOME_VIEW,
    query: Object.fromEntries(new URLSearchParams(search)),
  };
}

/** Says why a view cannot be shown. */
function failureCard(message) {
  return card("This cannot be shown", html("p.bad", { role: "alert" }, message));
}

/** Returns a view's content. If the view fails, it is the error's `remedy`, or its message. */
async function contentOf(viewName, query) {
  if (!views.has(viewName)) {
    return failureCard("There is no such page.");
  }
  const view = views.get(viewName);
  try {
    return await view(query);
  } catch (error) {
    return error.remedy?.() ?? failureCard(error.message);
  }
}

/** Draws the navigation bar, with the current view marked. */
function drawNavigation(currentViewName) {
  const links = Object.entries(NAVIGATION).map(([viewName, title]) => {
    const ariaCurrent = viewName === currentViewName ? "page" : null;
    return html("a", { href: address(viewName), "aria-current": ariaCurrent }, title);
  });
  replaceContent(document.querySelector("nav"), html("strong", "genesis-eval"), links);
}

/** Loads and shows the view at the current address. */
async function showCurrentView() {
  latestVisit += 1;
  const thisVisit = latestVisit;
  const { viewName, query } = currentAddress();
  const content = await contentOf(viewName, query);
  if (thisVisit !== latestVisit) {
    return; // The reader went elsewhere while this view was loading.
  }

  const main = document.querySelector("main");
  drawNavigation(viewName);
  replaceContent(main, content);
  document.title = `${NAVIGATION[viewName] ?? viewName} · genesis-eval`;
  scrollTo(0, 0);
  const focused = main.querySelector("[data-focus]") ?? main;
  focused.focus({ preventScroll: true });
}

addEventListener("hashchange", showCurrentView);
showCurrentView();
