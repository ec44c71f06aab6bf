// Shows a verdict: the almanac's truth beside a claim, or else the tokens' probabilities as a plot.

import { byId, element, shape } from "./dom.js";
import { repeatProbs } from "./loops.js";
import { frame } from "./plot.js";
import { percent } from "./wording.js";

/** @import { Settings, Token } from "../model/generation.js" */
/** @import { Fact } from "./almanac.js" */
/** @import { Cycle } from "./cycles.js" */
/** @import { Verdict } from "./verdict.js" */

/** @type {Record<string, string>} The cause that is given for each kind of verdict. */
const WHY = {
  loop: "why-loop",
  broken: "why-broken",
  gibberish: "why-gibberish",
  hallucination: "why-hallucination",
  unchecked: "why-hallucination",
  none: "why-hallucination",
};

/**
 * @param {Verdict} verdict
 * @param {Fact[]} facts On whoever the prompt names.
 * @param {Settings} settings
 * @param {Token[]} tokens
 */
export function showVerdict({ kind, title, detail, claim, cycle }, facts, settings, tokens) {
  byId("verdict").hidden = false;
  byId("verdict").dataset.kind = kind;
  byId("verdict-title").textContent = title;
  byId("verdict-detail").textContent = detail;
  for (const id of Object.values(WHY)) byId(id).hidden = !detail || id !== WHY[kind];

  byId("claim").hidden = !claim;
  byId("said").textContent = claim ? claim.said || "nothing" : "";
  byId("confidence").textContent = claim?.said
    ? `with a probability of ${percent(claim.confidence)}`
    : "";
  byId("truth").textContent = claim?.truth ?? "";
  byId("almanac").hidden = facts.length === 0;
  byId("almanac-facts").replaceChildren(
    ...facts.map((fact) => element("li", "", `${fact.opening} ${fact.answer}. `)),
  );

  const isPlotted = !claim && kind !== "unchecked" && tokens.length > 0;
  byId("history").hidden = !isPlotted;
  byId("copies-key").hidden = !cycle;
  if (isPlotted) plot(settings, tokens, cycle);
}

/**
 * A dot for each token and, in a loop, a line through the repeat probability of each copy.
 * @param {Settings} settings
 * @param {Token[]} tokens
 * @param {Cycle | null} [cycle]
 */
function plot({ max_tokens, off, off_from }, tokens, cycle) {
  const { x, y, mark, parts } = frame(byId("history"), 0, max_tokens, "tokens written");
  const dots = tokens.map((token, place) => `M${x(place + 1)},${y(token.prob)}h0`);
  parts.push(shape("path", { class: "dots", d: dots.join("") }));
  let words = "The probability of each token, in the order written.";
  if (cycle) {
    // Copies are counted so that none straddles the switch.
    const shift = off.length > 0 ? Math.max(off_from - cycle.start, 0) % cycle.period : 0;
    const start = cycle.start + shift;
    const probs = repeatProbs(tokens, { ...cycle, start, copies: cycle.copies - Math.sign(shift) });
    const points = probs.map((prob, copy) => {
      const middle = start + copy * cycle.period + (cycle.period + 1) / 2;
      return `${x(middle)},${y(prob)}`;
    });
    parts.push(shape("polyline", { class: "copies", points: points.join(" ") }));
    words += ` The repeat probability, copy by copy: ${probs.map(percent).join(", ")}.`;
  }
  if (off.length > 0 && off_from < max_tokens) parts.push(...mark(off_from + 0.5, "heads off"));
  byId("history-plot").replaceChildren(...parts);
  byId("history-plot").setAttribute("aria-label", words);
}
