// This module makes JSON whole again whose long values stand only once. `repeats.py` writes it.

/** Returns what a list of keys and indexes leads to. */
function valueAt(data, steps) {
  return steps.reduce((holder, step) => holder[step], data);
}

/** Puts each repeated value back into the places that it was left out of, and returns the data. */
export function withRepeatsPutBack(data) {
  for (const repeat of data.repeats ?? []) {
    const value = valueAt(data, repeat.of);
    for (const steps of repeat.at) {
      valueAt(data, steps.slice(0, -1))[steps.at(-1)] = value;
    }
  }
  return data;
}
