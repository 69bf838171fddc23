// This module draws a page config, which is a list of floors, as a page.
// Nothing is fetched without a click, and nothing is a link.

import { button } from "./actions.js";
import { html } from "./dom.js";
import { asText, clipped } from "./formats.js";
import { jsonView } from "./json.js";

const FLOOR_TYPES = { text: 1, image: 2, button: 5, video: 6 };
const FONT_SIZES = { sm: "13px", lg: "20px", xl: "26px" };

/** Says whether a value looks like a page config with at least one floor. */
export function isPage(value) {
  if (!Array.isArray(value) || value.length === 0) {
    return false;
  }
  return value.every((floor) => typeof floor?.type === "number");
}

/** Returns a floor's colour if it is written as #RRGGBB, and otherwise no colour. */
function floorColour(data) {
  return /^#[0-9a-f]{6}$/i.test(data.color) ? data.color : "";
}

/** Returns a floor's property as text, whatever a model put there. */
function propertyText(value) {
  return value == null ? "" : asText(value);
}

/** Draws a floor of text. */
function textFloor(data) {
  const style = {
    color: floorColour(data),
    textAlign: propertyText(data.align),
    fontSize: FONT_SIZES[propertyText(data.size)],
  };
  return html("div", { style }, propertyText(data.content));
}

/** Draws a button floor, with its link as text beside it. */
function buttonFloor(data) {
  const style = { background: floorColour(data) };
  const drawnButton = html("span.drawn-button", { style }, propertyText(data.text));
  return html("div", drawnButton, html("small", propertyText(data.link)));
}

/** Draws a placeholder for an image or a video, with a button that loads one from the web. */
function mediaFloor(tag, title, data) {
  const url = propertyText(data.src);
  const placeholder = html("div.media", html("span", `${title}: ${clipped(url, 120)}`));

  /** Puts the image or the video in the placeholder's place. */
  function load() {
    const attributes = { src: url, alt: propertyText(data.alt), controls: tag === "video" };
    placeholder.replaceWith(html(tag, attributes));
  }

  if (/^https?:\/\//i.test(url)) {
    placeholder.append(button("Load", load));
  }
  return placeholder;
}

/** Draws one floor of any type. */
function floorView(floor) {
  const data = floor.data ?? {};
  switch (floor.type) {
    case FLOOR_TYPES.text:
      return textFloor(data);
    case FLOOR_TYPES.button:
      return buttonFloor(data);
    case FLOOR_TYPES.image:
      return mediaFloor("img", "Image", data);
    case FLOOR_TYPES.video:
      return mediaFloor("video", "Video", data);
    default:
      return html("div.media", `A floor of type ${floor.type}`);
  }
}

/** Draws a list of floors as a page. */
export function pageView(floors) {
  if (floors.length === 0) {
    return html("div.page", html("small", "An empty page"));
  }
  return html("div.page", floors.map(floorView));
}

/** Shows a config's JSON with its errors, and the drawn page beside it if it is one. */
export function configView(config, errors) {
  if (isPage(config)) {
    return html("div.beside", pageView(config), jsonView(config, errors));
  }
  return jsonView(config, errors);
}
