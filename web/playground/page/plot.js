// The frame of a plot of probabilities, as wide as its figure.

import { label, shape } from "./dom.js";
import { percent } from "./wording.js";

const HEIGHT = 100; // of the plot itself, in pixels
const MARGIN = { left: 40, right: 10, top: 8 };

/**
 * @param {HTMLElement} figure
 * @param {number} first The horizontal axis runs from this...
 * @param {number} last ...to this.
 * @param {string} name Of that axis.
 */
export function frame(figure, first, last, name) {
  const right = figure.clientWidth - MARGIN.right;
  const x = (/** @type {number} */ value) =>
    MARGIN.left + ((right - MARGIN.left) * (value - first)) / (last - first);
  const y = (/** @type {number} */ prob) => MARGIN.top + HEIGHT * (1 - prob);
  const parts = [0, 0.5, 1].flatMap((prob) => [
    shape("path", { class: "grid", d: `M${x(first)},${y(prob)}H${right}` }),
    label(percent(prob), x(first) - 6, y(prob) + 4, "end"),
  ]);
  parts.push(
    label(String(first), x(first), y(0) + 18, "middle"),
    label(name, x((first + last) / 2), y(0) + 18, "middle"),
    label(String(last), right, y(0) + 18, "end"),
  );

  /**
   * An upright rule, with its name on the side that has more room.
   * @param {number} value
   * @param {string} text
   */
  const mark = (value, text) => {
    const isLate = value > (first + last) * 0.6;
    return [
      shape("path", { class: "mark", d: `M${x(value)},${y(0)}V${y(1)}` }),
      label(text, x(value) + (isLate ? -5 : 5), y(0.65), isLate ? "end" : "start"),
    ];
  };
  return { x, y, mark, parts };
}
