// This module shows the view at the current address, `#/name?query`.

import { button } from "./shared/actions.js";
import { address, cameByControl, currentAddress, link, setHomeView } from "./shared/addresses.js";
import { html, replaceContent } from "./shared/dom.js";
import {
  blankPlace,
  copyTyping,
  enterPlace,
  focusWithin,
  foldStates,
  restoreFocus,
  restoreFolds,
} from "./shared/place.js";
import { card } from "./shared/widgets.js";

const MAIN_ELEMENT = document.querySelector("main");
const PAGE_NOTICE = html("div.page-notice", { "aria-live": "polite" });

/** The page's views by their names, as `startRouter` got them. */
let views = new Map();
/** The reader's place in each entry of the browser's history, by the id in the entry's state. */
const placesByEntry = new Map();
/** The name and the place of the view on the screen. It is null while a failure is shown. */
let shownView = null;
let latestVisit = 0;
/** The controls that were typed into since the latest view began to load. */
const typedWhileLoading = new Set();

/** Returns the place that belongs to the current entry of the history, and whether it is new. */
function placeOfEntry() {
  const known = placesByEntry.get(history.state?.entry);
  if (known) {
    return { place: known, isNew: false };
  }
  const entry = `${performance.timeOrigin} ${placesByEntry.size}`;
  history.replaceState({ ...history.state, entry }, "");
  placesByEntry.set(entry, blankPlace());
  return { place: placesByEntry.get(entry), isNew: true };
}

/** Notes where the reader is in the view on the screen. */
function notePlace() {
  if (shownView && !MAIN_ELEMENT.inert) {
    const focus = focusWithin(MAIN_ELEMENT);
    Object.assign(shownView.place, { scrollY, focus, folds: foldStates(MAIN_ELEMENT) });
  }
}

/** Says why a view cannot be shown, and offers to try again. */
function failureCard(message) {
  const [homeView] = views.keys();
  return card(
    "This cannot be shown",
    html("p.bad", { role: "alert" }, message),
    html("div.controls", button("Try again", showCurrentView), link(homeView, {}, "First page")),
  );
}

/** Returns a view's `content`, or the `error` that kept it from loading. */
async function loadView(viewName, query) {
  try {
    if (!views.has(viewName)) {
      throw new Error("There is no such page.");
    }
    return { content: await views.get(viewName).show(query) };
  } catch (error) {
    return { error };
  }
}

/** Draws the navigation bar. */
function drawNavigation() {
  const links = [...views].map(([viewName, { title }]) => title && link(viewName, {}, title));
  replaceContent(document.querySelector("nav"), html("strong", "genesis-eval"), links);
}

/** Marks the link in the navigation bar under which a view is found. */
function markNavigation(viewName) {
  const listedName = views.get(viewName)?.under ?? viewName;
  for (const anchor of document.querySelectorAll("body > nav a")) {
    anchor.ariaCurrent = anchor.hash === address(listedName) ? "page" : null;
  }
}

/** Shows that a view is loading. A view that is being left takes no more input. */
function startLoading(viewName) {
  MAIN_ELEMENT.ariaBusy = "true";
  MAIN_ELEMENT.inert = shownView !== null && shownView.viewName !== viewName;
  typedWhileLoading.clear();
  replaceContent(PAGE_NOTICE, html("span.loading", "Loading…"));
}

/** Takes the signs of loading away. */
function endLoading() {
  MAIN_ELEMENT.ariaBusy = null;
  MAIN_ELEMENT.inert = false;
  replaceContent(PAGE_NOTICE);
}

/** Keeps the reader's place while late parts of a view arrive, until the reader does anything. */
function holdPlace({ scrollY: top, folds }) {
  const observer = new ResizeObserver(() => {
    restoreFolds(MAIN_ELEMENT, folds);
    scrollTo(0, top);
  });
  observer.observe(MAIN_ELEMENT);
  const listening = new AbortController();

  /** Lets the page move again. */
  function release() {
    observer.disconnect();
    listening.abort();
  }

  for (const type of ["wheel", "pointerdown", "keydown", "input", "hashchange"]) {
    addEventListener(type, release, { capture: true, passive: true, signal: listening.signal });
  }
}

/** Puts the reader back where they were. */
function returnTo(place) {
  restoreFolds(MAIN_ELEMENT, place.folds);
  if (!restoreFocus(MAIN_ELEMENT, place.focus)) {
    MAIN_ELEMENT.focus({ preventScroll: true });
  }
  scrollTo(0, place.scrollY);
}

/** Starts the reader at the top. An open tab keeps the focus that its link had. */
function startAtTop(earlierFocus) {
  const tabs = MAIN_ELEMENT.querySelector(".tabs");
  if (!tabs || !restoreFocus(tabs, earlierFocus)) {
    MAIN_ELEMENT.focus({ preventScroll: true });
  }
  scrollTo(0, 0);
}

/** Shows why a view did not load. A view that was only being renewed stays, with what was typed. */
function showFailure(error, place) {
  if (shownView?.place === place && shownView.hash === location.hash) {
    const message = html("span.bad", `This page may be out of date. ${error.message}`);
    replaceContent(PAGE_NOTICE, html("p", message, " ", button("Try again", showCurrentView)));
    return;
  }
  shownView = null;
  replaceContent(MAIN_ELEMENT, failureCard(error.message));
  startAtTop(null);
}

/**
 * Loads and shows the view at the current address. After Back, after a control's `goTo`, and when
 * it is called to renew a view, the reader keeps their place. A view's `data-focus` element takes
 * the focus first.
 */
export async function showCurrentView() {
  latestVisit += 1;
  const thisVisit = latestVisit;
  const { viewName, query } = currentAddress();
  const { place, isNew } = placeOfEntry();
  const isSameView = shownView?.viewName === viewName;
  const isChange = isSameView && (shownView.place === place || (isNew && cameByControl()));

  notePlace();
  enterPlace(place);
  markNavigation(viewName);
  startLoading(viewName);
  const { content, error } = await loadView(viewName, query);
  if (thisVisit !== latestVisit) {
    return; // The reader went elsewhere while this view was loading.
  }

  notePlace();
  endLoading();
  const title = viewName.charAt(0).toUpperCase() + viewName.slice(1);
  document.title = `${title} · genesis-eval`;
  if (error) {
    showFailure(error, place);
    return;
  }

  const earlierPlace = isSameView ? shownView?.place : null;
  shownView = { viewName, place, hash: location.hash };
  replaceContent(MAIN_ELEMENT, content);
  const firstControl = MAIN_ELEMENT.querySelector("[data-focus]");
  if (!isNew && !isChange) {
    returnTo(place);
    holdPlace(place);
  } else if (isChange && !firstControl) {
    copyTyping(typedWhileLoading, MAIN_ELEMENT);
    returnTo(earlierPlace);
  } else {
    startAtTop(earlierPlace?.focus);
  }
  firstControl?.focus({ preventScroll: true });
}

/**
 * Starts a page with these views, by their names. The first is its home. A view's `show` is an
 * async function from the address's query to content. The navigation bar lists each view that has
 * a `title`, and marks that of the view named in `under` for one that has none.
 */
export function startRouter(viewsByName) {
  views = new Map(Object.entries(viewsByName));
  setHomeView(Object.keys(viewsByName)[0]);
  history.scrollRestoration = "manual";
  MAIN_ELEMENT.before(PAGE_NOTICE);
  MAIN_ELEMENT.addEventListener("input", (event) => typedWhileLoading.add(event.target));
  drawNavigation();
  addEventListener("hashchange", showCurrentView);
  showCurrentView();
}
