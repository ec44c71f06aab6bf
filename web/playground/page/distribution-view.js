// One step's whole distribution: the best tokens as buttons, and all of them as a plot.

import { softmax, sum } from "../model/maths.js";
import { ranked, samplerProbs } from "../model/sampler.js";
import { byId, element, label, shape } from "./dom.js";
import { percent } from "./wording.js";

/** @import { Token } from "../model/generation.js" */
/** @import { Sampler } from "../model/sampler.js" */

const NAMED = 6; // tokens that get a button, besides the one that was written
const PLOT = { left: 40, top: 8, width: 260, height: 90, decades: 6 };

/**
 * @param {Token} token
 * @param {Sampler} sampler
 * @param {string[]} names Of every token, by its id.
 */
export function showDistribution(token, sampler, names) {
  const model = softmax(token.logits);
  const final = samplerProbs(token.logits, sampler);
  const order = ranked(token.logits);
  const named = order.filter((id, rank) => rank < NAMED || id === token.id);
  const rest = order.filter((id) => !named.includes(id));

  const buttons = named.map((id) => {
    const button = row("button", names[id], model[id], final[id]);
    button.dataset.id = String(id);
    button.setAttribute("aria-current", String(id === token.id));
    return button;
  });
  const restModel = sum(rest.map((id) => model[id]));
  const restFinal = sum(rest.map((id) => final[id]));
  const others = row("div", `${rest.length.toLocaleString("en")} others`, restModel, restFinal);
  const focusedId = document.activeElement?.getAttribute("data-id");
  byId("rivals").replaceChildren(...buttons, others);
  if (focusedId)
    (buttons.find((button) => button.dataset.id === focusedId) ?? buttons[0]).focus({
      preventScroll: true,
    });

  const kept = final.filter((prob) => prob > 0).length;
  byId("kept").textContent =
    `The sampler can draw ${kept.toLocaleString("en")} of the ${order.length.toLocaleString("en")} tokens.`;
  plot(
    order.map((id) => model[id]),
    order.map((id) => final[id]),
  );
}

/**
 * @param {string} tag
 * @param {string} name
 * @param {number} model
 * @param {number} final
 */
function row(tag, name, model, final) {
  const bars = element("span", "bars");
  bars.style.setProperty("--model", model.toFixed(4));
  bars.style.setProperty("--final", final.toFixed(4));
  return element(
    tag,
    "rival",
    element("span", "name", name),
    bars,
    element("span", "", element("span", "unseen", "model "), percent(model)),
    element("span", "", element("span", "unseen", "sampler "), final ? percent(final) : "cut"),
  );
}

/**
 * Probability against rank, both on log scales.
 * @param {number[]} model From the best token down.
 * @param {number[]} final In the same order.
 */
function plot(model, final) {
  const { left, top, width, height, decades } = PLOT;
  const x = (/** @type {number} */ rank) =>
    left + (width * Math.log(rank)) / Math.log(model.length + 1);
  const y = (/** @type {number} */ prob) => top + height * Math.min(-Math.log10(prob) / decades, 1);
  const steps = (/** @type {number[]} */ probs) =>
    probs.map((prob, i) => `V${y(prob).toFixed(1)}H${x(i + 2).toFixed(1)}`).join("");

  byId("distribution-plot").replaceChildren(
    ...[1, 1e-2, 1e-4].flatMap((prob) => [
      shape("path", { class: "grid", d: `M${left},${y(prob)}h${width}` }),
      label(percent(prob), left - 4, y(prob) + 4, "end"),
    ]),
    shape("path", { class: "grid", d: `M${left},${y(0)}h${width}` }),
    shape("path", { class: "final", d: `M${left},${y(0)}${steps(final)}V${y(0)}` }),
    shape("path", { class: "model", d: `M${left},${y(model[0])}${steps(model)}` }),
    ...[1, 10, 100, 1000].map((rank) =>
      label(rank.toLocaleString("en"), x(rank), y(0) + 15, "middle"),
    ),
    label("rank of the token (log scales)", left + width / 2, y(0) + 31, "middle"),
  );
}
