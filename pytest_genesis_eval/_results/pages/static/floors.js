// A page config, drawn as a page. Nothing is fetched without a click, and nothing is a link.

const isPage = (value) =>
  Array.isArray(value) && value.length > 0 && value.every((floor) => typeof floor?.type === "number");
const colourOf = (data) => (/^#[0-9a-f]{6}$/i.test(data.color) ? data.color : "");
const shown = (value) => (value == null ? "" : asText(value));

function mediaFloor(tag, name, data) {
  const source = shown(data.src);
  const load = () => box.replaceWith(h(tag, { src: source, alt: shown(data.alt), controls: tag === "video" }));
  const box = h("div.media", h("span", `${name}: ${clipped(source, 120)}`), /^https?:\/\//i.test(source) && button("Load", load));
  return box;
}

function floorView({ type, data }) {
  data = data ?? {};
  if (type === 1) {
    const fontSize = { sm: "13px", lg: "20px", xl: "26px" }[shown(data.size)];
    return h("div", { style: { color: colourOf(data), textAlign: shown(data.align), fontSize } }, shown(data.content));
  }
  if (type === 5) {
    return h("div", h("span.drawn-button", { style: { background: colourOf(data) } }, shown(data.text)), h("small", shown(data.link)));
  }
  if (type === 2 || type === 6) return type === 2 ? mediaFloor("img", "Image", data) : mediaFloor("video", "Video", data);
  return h("div.media", `A floor of type ${type}`);
}

const pageView = (floors) => h("div.page", floors.length ? floors.map(floorView) : h("small", "An empty page"));

/** The JSON, with the page beside it where it is one. */
function configView(value, errors) {
  return isPage(value) ? h("div.beside", pageView(value), jsonView(value, errors)) : jsonView(value, errors);
}
