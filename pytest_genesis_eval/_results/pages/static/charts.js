// Two charts: a rate over time with its interval, and labelled bars.

const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** points: [{label, value, interval, href, blocked}], oldest first. */
function trend(name, points) {
  points = points.filter((point) => point.value != null);
  if (!points.length) return null;
  const [width, height, left, margin] = [420, 170, 44, 24];
  const x = (index) => left + ((width - left - 8) * (index + 0.5)) / points.length;
  const y = (rate) => 8 + (1 - rate) * (height - 8 - margin);
  const rules = [0, 0.5, 1].map((rate) => [
    svg("line", { class: "rule", x1: left, x2: width, y1: y(rate), y2: y(rate) }),
    svg("text", { x: left - 6, y: y(rate) + 4, "text-anchor": "end" }, `${rate * 100}%`),
  ]);
  const marks = points.map((point, index) => {
    const [low, high] = point.interval ?? [point.value, point.value];
    const text = `${point.label}: ${metricText(name, point.value)} (${intervalText(name, [low, high])})`;
    return svg(
      point.href ? "a" : "g",
      { href: point.href },
      svg("title", {}, text),
      svg("line", { class: "interval", x1: x(index), x2: x(index), y1: y(low), y2: y(high) }),
      svg("circle", { class: point.blocked ? "blocked" : "point", cx: x(index), cy: y(point.value), r: 3.5 }),
    );
  });
  const line = svg("polyline", { class: "line", points: points.map((p, i) => `${x(i)},${y(p.value)}`).join(" ") });
  const ends = [
    svg("text", { x: left, y: height - 4 }, points[0].label),
    points.length > 1 && svg("text", { x: width, y: height - 4, "text-anchor": "end" }, points.at(-1).label),
  ];
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": `${name} over time` }, rules, line, marks, ends);
}

const intervalText = (name, interval, signed) => interval.map((end) => metricText(name, end, signed)).join(" to ");

/** amounts: {label: number}. */
function bars(amounts) {
  const most = Math.max(...Object.values(amounts), 1e-9);
  const rows = Object.entries(amounts).map(([label, amount]) => [
    h("span", label),
    h("span.track", h("span", { style: { width: `${(100 * amount) / most}%` } })),
    h("span.quiet", count(amount)),
  ]);
  return h("div.bars", rows);
}
