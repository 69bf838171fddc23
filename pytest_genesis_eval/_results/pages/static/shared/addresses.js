// Every view has an address, `#/name?query`. `router.js` shows the view at the current one.

/** Each view by its name. A view is an async function from the address's query to content. */
const views = new Map();

/** Adds a query to a path, without the entries that have no value. */
function withQuery(path, query) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  if (given.length === 0) {
    return path;
  }
  return `${path}?${new URLSearchParams(given)}`;
}

/** Returns the address of a view with this query. */
function address(viewName, query = {}) {
  return withQuery(`#/${viewName}`, query);
}

/** Makes a link to a view. */
function link(viewName, query, ...content) {
  return html("a", { href: address(viewName, query) }, ...content);
}

/** Goes to a view, as a click on a link to it would. */
function goTo(viewName, query) {
  location.hash = address(viewName, query);
}

/** Changes the address without showing its view or adding to the browser's history. */
function rewriteAddress(viewName, query) {
  history.replaceState(null, "", address(viewName, query));
}
