// The pages learn about metrics from the records in `_records/metrics.py`.

import { BLANK_NAMED_METRIC, BUILT_IN_METRICS } from "./constants.js";

/**
 * @typedef {object} Metric
 * @property {string} name
 * @property {string} title
 * @property {string} unit
 * @property {boolean} higherIsBetter
 * @property {string} summary How a suite's figure is made from its samples.
 * @property {?number} tile Its place among the headline tiles.
 * @property {?string} trend Which overview charts it: "by run" or "by day".
 */

const METRICS_BY_NAME = new Map(BUILT_IN_METRICS.map((metric) => [metric.name, metric]));

/** The metrics that have a tile, in the tiles' order. */
export const HEADLINE_METRICS = BUILT_IN_METRICS.filter((metric) => metric.tile !== null);
HEADLINE_METRICS.sort((first, second) => first.tile - second.tile);

/** The latencies, and then the totals of tokens and cost. */
export const USAGE_METRICS = [
  ...BUILT_IN_METRICS.filter((metric) => metric.summary === "time"),
  ...BUILT_IN_METRICS.filter((metric) => metric.summary === "total"),
];

export const PASS_RATE = metricNamed("passRate");

/**
 * Returns the built-in metric of this name, or else the one that an assertion's `metric` makes.
 * @returns {Metric}
 */
export function metricNamed(name) {
  return METRICS_BY_NAME.get(name) ?? { ...BLANK_NAMED_METRIC, name, title: name };
}
