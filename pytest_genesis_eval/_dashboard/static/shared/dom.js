// These functions make elements. A string only ever becomes a text node, never markup.
//
// "Content" is an element, a string, a number, or a list of those at any depth. `false`, `null`
// and `undefined` are left out, so `condition && content` shows something only when it applies.

import { focusWithin, restoreFocus } from "./place.js";

/** Says whether an attribute's value or a piece of content is to be left out. */
function isLeftOut(value) {
  return value === false || value == null;
}

/** Sets attributes on an element: `on…` adds a listener, and `style` takes an object. */
function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      element.addEventListener(name.slice("on".length), value);
    } else if (name === "style") {
      Object.assign(element.style, value);
    } else if (value === true) {
      element.setAttribute(name, "");
    } else if (!isLeftOut(value)) {
      element.setAttribute(name, value);
    }
  }
}

/** Adds a list of content to the end of an element. */
export function appendContent(element, content) {
  for (const child of content.flat(Infinity)) {
    if (!isLeftOut(child)) {
      element.append(child);
    }
  }
}

/** Puts this content in place of all that an element holds. A control keeps its focus. */
export function replaceContent(element, ...content) {
  const focus = focusWithin(element);
  element.replaceChildren();
  appendContent(element, content);
  restoreFocus(element, focus);
}

/**
 * Makes an HTML element from a tag with its classes, optional attributes, and content:
 * `html("p.quiet", { title: "A hint" }, "Some text")`.
 */
export function html(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const startsWithAttributes = content[0]?.constructor === Object;
  if (startsWithAttributes) {
    setAttributes(element, content.shift());
  }
  appendContent(element, content);
  return element;
}

/** Makes an SVG element from a tag, attributes and content. */
export function svg(tag, attributes, ...content) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  setAttributes(element, attributes);
  appendContent(element, content);
  return element;
}
