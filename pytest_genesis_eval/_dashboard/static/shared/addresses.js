// Every view has an address, `#/name?query`. `router.js` shows the view at the current one.

/** Each view by its name. A view is an async function from the address's query to content. */
const views = new Map();

/** For each view that the navigation bar does not list, the view under which it is found. */
const PARENT_VIEWS = { run: "runs", case: "runs", record: "records" };

/** The address that `goTo` last went to, until the router has asked about it. */
let addressFromControl = null;

/** Returns the view's name and the query that the current address gives. */
function currentAddress() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return {
    viewName: path || HOME_VIEW,
    query: Object.fromEntries(new URLSearchParams(search)),
  };
}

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

/** Makes a link that is one of several tabs, and marks it if it is the open one. */
function tabLink(viewName, query, isOpen, ...content) {
  const attributes = { href: address(viewName, query), "aria-current": isOpen && "true" };
  return html("a", attributes, ...content);
}

/** Goes to a view for a control. Within one view, the scroll position and the focus stay. */
function goTo(viewName, query) {
  location.hash = address(viewName, query);
  addressFromControl = location.hash;
}

/** Says, once, whether `goTo` and not a link led to the current address. */
function cameByControl() {
  const isFromControl = addressFromControl === location.hash;
  addressFromControl = null;
  return isFromControl;
}

/** Changes the address without showing its view or adding to the browser's history. */
function rewriteAddress(viewName, query) {
  // A slow action of a view that the reader has left must not pull them back.
  if (viewName === currentAddress().viewName) {
    history.replaceState(history.state, "", address(viewName, query));
  }
}
