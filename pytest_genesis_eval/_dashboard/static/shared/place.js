// These functions keep the reader's place when content is drawn again: the focus, the open folds,
// the rows that "Show more" has added, and what was typed.

const FOCUSABLE = "a[href], button, input, select, textarea, summary";

/** Makes the memory of one entry in the browser's history. */
export function blankPlace() {
  return { scrollY: 0, focus: null, folds: new Map(), rowCounts: new Map() };
}

/** The memory of the history entry that is shown or is loading. */
let currentPlace = blankPlace();

/** Makes this the memory that views write to as they are drawn. */
export function enterPlace(place) {
  currentPlace = place;
}

/** Returns how many rows each long table shows in the current place, by the table's key. */
export function shownRowCounts() {
  return currentPlace.rowCounts;
}

const TYPING_STORAGE_PREFIX = "genesis-typed ";

/** Returns the name of the part of the page that an element is in: its row or its card. */
function surroundingsOf(element) {
  const part = element.closest("[data-key], tr, section");
  if (!part) {
    return "";
  }
  return part.dataset.key ?? part.querySelector("td, h1, h2")?.textContent ?? "";
}

/** Returns a key that the same control has again after it is drawn anew. */
function controlKey(control) {
  const label = control.closest("label");
  const name = control.ariaLabel ?? (label?.querySelector("span") ?? label ?? control).textContent;
  // A button or a fold is one of many alike, so it is only the same one in the same surroundings.
  const surroundings = control.matches("button, summary") ? surroundingsOf(control) : "";
  return JSON.stringify([control.tagName, control.name, name, surroundings]);
}

/** Returns the controls in an element that have this key. */
function controlsWithKey(element, key) {
  return [...element.querySelectorAll(FOCUSABLE)].filter((control) => controlKey(control) === key);
}

/** Describes the control in an element that has the focus, or returns null if none has. */
export function focusWithin(element) {
  const control = document.activeElement;
  if (control === element || !element.contains(control) || !control.matches(FOCUSABLE)) {
    return null;
  }
  const key = controlKey(control);
  const alike = controlsWithKey(element, key);
  const { selectionStart, selectionEnd } = control;
  return { key, index: alike.indexOf(control), count: alike.length, selectionStart, selectionEnd };
}

/** Gives the focus to the control that `focusWithin` described. Returns it, if it is there. */
export function restoreFocus(element, focus) {
  const alike = focus ? controlsWithKey(element, focus.key) : [];
  // If one of several has gone, its neighbour must not get a key press that was meant for it.
  if (alike.length !== focus?.count) {
    return null;
  }
  const control = alike[focus.index];
  control.focus({ preventScroll: true });
  if (focus.selectionStart != null && control.selectionStart != null) {
    control.setSelectionRange(focus.selectionStart, focus.selectionEnd);
  }
  return control;
}

/** Returns the folds in an element by their keys. Folds with one title are numbered. */
function foldsByKey(element) {
  const folds = new Map();
  const counts = new Map();
  for (const summary of element.querySelectorAll("details > summary")) {
    const key = controlKey(summary);
    counts.set(key, (counts.get(key) ?? 0) + 1);
    folds.set(`${key} ${counts.get(key)}`, summary.parentElement);
  }
  return folds;
}

/** Says for each fold in an element whether it is open. */
export function foldStates(element) {
  return new Map([...foldsByKey(element)].map(([key, fold]) => [key, fold.open]));
}

/** Opens and closes the folds in an element as `foldStates` found them. */
export function restoreFolds(element, states) {
  for (const [key, fold] of foldsByKey(element)) {
    fold.open = states.get(key) ?? fold.open;
  }
}

/** Copies the text of controls that have been replaced to their successors in an element. */
export function copyTyping(oldControls, element) {
  for (const oldControl of oldControls) {
    const successors = controlsWithKey(element, controlKey(oldControl));
    if (successors.length === 1) {
      successors[0].value = oldControl.value;
    }
  }
}

/**
 * Has a text control keep what is typed into it, for the next control that is made with this key.
 * The key must name what the text is about, such as a record. The text outlasts a reload, but not
 * the tab. Returns the control.
 */
export function keptTyping(key, control) {
  control.value = sessionStorage.getItem(TYPING_STORAGE_PREFIX + key) ?? control.value;
  control.addEventListener("input", () => {
    try {
      sessionStorage.setItem(TYPING_STORAGE_PREFIX + key, control.value);
    } catch {
      forgetTyping(key); // The text is too long to keep, and an older one must not come back.
    }
  });
  return control;
}

/** Forgets what was typed under a key, once it has been saved. */
function forgetTyping(key) {
  sessionStorage.removeItem(TYPING_STORAGE_PREFIX + key);
}
