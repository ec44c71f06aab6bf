// The repeat curve of a phrase that the reader typed.

import { byId, shape } from "./dom.js";
import { frame } from "./plot.js";
import { percent } from "./wording.js";

/** @import { RepeatCurve } from "../model/repeats.js" */

/** @param {RepeatCurve} curve */
export function showCurve({ tokenProb, firstTokenProb, tippingPoint }) {
  const copies = tokenProb.length;
  const tipping = tippingPoint
    ? `The tipping point is ${tippingPoint === 1 ? "1 copy" : `${tippingPoint} copies`}: from there, the best token always goes on with the loop.`
    : `It does not tip within ${copies} copies: the best token still leads out.`;
  showCurveNote(
    `${tipping} The repeat probability goes from ${percent(tokenProb[0])} to ${percent(tokenProb[copies - 1])}.`,
  );
  byId("curve").hidden = false;
  const { x, y, mark, parts } = frame(byId("curve"), 1, copies, "copy");
  for (const [name, probs] of Object.entries({ copies: tokenProb, starts: firstTokenProb })) {
    const points = probs.map((prob, copy) => `${x(copy + 1)},${y(prob)}`);
    parts.push(shape("polyline", { class: name, points: points.join(" ") }));
  }
  if (tippingPoint) parts.push(...mark(tippingPoint, "tipping point"));
  byId("curve-plot").replaceChildren(...parts);
  const words = `The repeat probability, copy by copy: ${tokenProb.map(percent).join(", ")}.`;
  byId("curve-plot").setAttribute("aria-label", words);
}

/** @param {string} text It takes the place of the last curve. */
export function showCurveNote(text) {
  byId("curve").hidden = true;
  byId("tipping").textContent = text;
}
