// There are two charts: a rate over time with its interval, and labelled bars.

import { html, svg } from "./dom.js";
import { intervalText, numberText, valueText } from "./formats.js";

/**
 * @typedef {object} TrendPoint
 * @property {string} label
 * @property {?number} value A run that measured nothing has none.
 * @property {number[]} [interval]
 * @property {string} [href] Where a click on the point leads.
 * @property {string} [verdict] What the gate said of this run.
 */

const DOT_CLASSES = { fail: "blocked", incomplete: "unmeasured" };
const TREND_WIDTH = 420;
const TREND_HEIGHT = 170;
const TREND_MARGIN = { top: 8, right: 8, bottom: 24, left: 44 };

/** Returns how far to the right a point is. Each is in the middle of an equal column. */
function trendX(index, pointCount) {
  const plotWidth = TREND_WIDTH - TREND_MARGIN.left - TREND_MARGIN.right;
  return TREND_MARGIN.left + (plotWidth * (index + 0.5)) / pointCount;
}

/** Returns how far down a rate is. */
function trendY(rate) {
  const plotHeight = TREND_HEIGHT - TREND_MARGIN.top - TREND_MARGIN.bottom;
  return TREND_MARGIN.top + (1 - rate) * plotHeight;
}

/** Draws the horizontal rule at a rate, with its percentage. */
function trendRule(rate) {
  const y = trendY(rate);
  return [
    svg("line", { class: "rule", x1: TREND_MARGIN.left, x2: TREND_WIDTH, y1: y, y2: y }),
    svg("text", { x: TREND_MARGIN.left - 6, y: y + 4, "text-anchor": "end" }, `${rate * 100}%`),
  ];
}

/** Draws the line that joins the points. */
function trendLine(points) {
  const corners = points.flatMap((point, index) => {
    return point.value == null ? [] : [`${trendX(index, points.length)},${trendY(point.value)}`];
  });
  return svg("polyline", { class: "line", points: corners.join(" ") });
}

/** Draws a dashed line through the whole height, where a point has no value. */
function trendGap(point, x) {
  return svg(
    "a",
    { href: point.href },
    svg("title", {}, `${point.label}: not measured`),
    svg("line", { class: "no-value", x1: x, x2: x, y1: trendY(0), y2: trendY(1) }),
  );
}

/** Draws one point with its interval and its tooltip. */
function trendMark(metric, point, x) {
  if (point.value == null) {
    return trendGap(point, x);
  }
  const [low, high] = point.interval ?? [point.value, point.value];
  const value = valueText(metric.unit, point.value);
  const tooltip = `${point.label}: ${value} (${intervalText(metric.unit, [low, high])})`;
  const dotClass = DOT_CLASSES[point.verdict] ?? "point";
  return svg(
    point.href ? "a" : "g",
    { href: point.href },
    svg("title", {}, tooltip, point.verdict && `; gate: ${point.verdict}`),
    svg("line", { class: "interval", x1: x, x2: x, y1: trendY(low), y2: trendY(high) }),
    svg("circle", { class: dotClass, cx: x, cy: trendY(point.value), r: 3.5 }),
  );
}

/** Writes the labels of the first and the last point under the chart. */
function trendEndLabels(points) {
  const y = TREND_HEIGHT - 4;
  const labels = [svg("text", { x: TREND_MARGIN.left, y }, points[0].label)];
  if (points.length > 1) {
    labels.push(svg("text", { x: TREND_WIDTH, y, "text-anchor": "end" }, points.at(-1).label));
  }
  return labels;
}

/**
 * Draws a rate over time.
 * @param {import("./metrics.js").Metric} metric
 * @param {TrendPoint[]} points At least one, oldest first.
 */
export function trendChart(metric, points) {
  const attributes = {
    viewBox: `0 0 ${TREND_WIDTH} ${TREND_HEIGHT}`,
    role: "group",
    "aria-label": `${metric.name} over time`,
  };
  const rules = [0, 0.5, 1].map(trendRule);
  const marks = points.map((point, index) => {
    return trendMark(metric, point, trendX(index, points.length));
  });
  return svg("svg", attributes, rules, trendLine(points), marks, trendEndLabels(points));
}

/** Draws a bar for each entry of an object from labels to amounts. */
export function barChart(amounts) {
  // The tiny floor keeps a chart of zeros from dividing by zero.
  const largest = Math.max(...Object.values(amounts), 1e-9);
  const rows = Object.entries(amounts).map(([label, amount]) => {
    const bar = html("span", { style: { width: `${(100 * amount) / largest}%` } });
    return [html("span", label), html("span.track", bar), html("span.quiet", numberText(amount))];
  });
  return html("div.bars", rows);
}
