// Every view has an address, `#/name?query`. `router.js` shows the view at the current one.

import { html } from "./dom.js";

let homeView = "";

/** The address that `goTo` last went to, until the router has asked about it. */
let addressFromControl = null;

/** Names the view that is shown at an address that names none. */
export function setHomeView(viewName) {
  homeView = viewName;
}

/** Returns the view's name and the query that the current address gives. */
export function currentAddress() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return {
    viewName: path || homeView,
    query: Object.fromEntries(new URLSearchParams(search)),
  };
}

/** Adds a query to a path, without the entries that have no value. */
export function withQuery(path, query) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  if (given.length === 0) {
    return path;
  }
  return `${path}?${new URLSearchParams(given)}`;
}

/** Returns the address of a view with this query. */
export function address(viewName, query = {}) {
  return withQuery(`#/${viewName}`, query);
}

/** Makes a link to a view. */
export function link(viewName, query, ...content) {
  return html("a", { href: address(viewName, query) }, ...content);
}

/** Makes a link to a case of the run and the suite that a query names. */
export function caseLink({ run, suite }, caseId) {
  return link("case", { run, suite, id: caseId }, caseId);
}

/** Makes a link that is one of several tabs, and marks it if it is the open one. */
export function tabLink(viewName, query, isOpen, ...content) {
  const attributes = { href: address(viewName, query), "aria-current": isOpen && "true" };
  return html("a", attributes, ...content);
}

/** Goes to a view for a control. Within one view, the scroll position and the focus stay. */
export function goTo(viewName, query) {
  location.hash = address(viewName, query);
  addressFromControl = location.hash;
}

/** Says, once, whether `goTo` and not a link led to the current address. */
export function cameByControl() {
  const isFromControl = addressFromControl === location.hash;
  addressFromControl = null;
  return isFromControl;
}

/** Changes the address without showing its view or adding to the browser's history. */
export function rewriteAddress(viewName, query) {
  // A slow action of a view that the reader has left must not pull them back.
  if (viewName === currentAddress().viewName) {
    history.replaceState(history.state, "", address(viewName, query));
  }
}
