// The grid of attention heads, each a switch, and where the heads looked to write a token.

import { seededRandom } from "../model/random.js";
import { byId, control, element } from "./dom.js";
import { showLooks } from "./text-view.js";
import { percent } from "./wording.js";

/** @import { Head } from "../model/decoder.js" */
/** @import { Token } from "../model/generation.js" */

/**
 * @typedef {object} Induction The site's build measures it with derail/experiments/heads.py.
 * @property {number[][]} scores (layers, heads)
 * @property {number} threshold A head that scores more is an induction head.
 */

/** @type {{head: Head, isInduction: boolean, button: HTMLElement}[]} */
const cells = [];

/** @param {Induction} induction */
export function drawHeads({ scores, threshold }) {
  const columns = scores[0].map((_, head) => element("span", "", `head ${head}`));
  byId("heads").replaceChildren(element("span", ""), ...columns);
  scores.forEach((row, layer) => {
    byId("heads").append(element("span", "", `layer ${layer}`));
    row.forEach((score, head) => {
      const name = `Layer ${layer}, head ${head}`;
      const isInduction = score > threshold;
      const button = element("button", isInduction ? "induction" : "", score.toFixed(2));
      button.setAttribute("role", "switch");
      button.setAttribute("aria-label", `${name}: induction score ${score.toFixed(2)}`);
      cells.push({ head: [layer, head], isInduction, button });
      byId("heads").append(button);
      byId("looker").append(new Option(name, String([layer, head])));
    });
  });
  showOff([]);
}

/** @param {Head[]} off */
export function showOff(off) {
  for (const { head, button } of cells)
    button.setAttribute("aria-checked", String(!off.map(String).includes(String(head))));
}

export function inductionHeads() {
  return cells.filter((cell) => cell.isInduction).map((cell) => cell.head);
}

/** @param {number} seed The control: as many other heads, drawn at random. */
export function otherHeads(seed) {
  const random = seededRandom(seed);
  const others = cells.filter((cell) => !cell.isInduction).map((cell) => cell.head);
  return inductionHeads().flatMap(() => others.splice(Math.floor(random() * others.length), 1));
}

/**
 * The heads that are off after a click in the grid, or null if it missed.
 * @param {Event} click
 * @param {Head[]} off
 */
export function toggled(click, off) {
  const clicked = cells.find((cell) => cell.button === click.target)?.head;
  if (!clicked) return null;
  const rest = off.filter((head) => String(head) !== String(clicked));
  return rest.length < off.length ? rest : [...off, clicked];
}

/**
 * Draw the mean attention of the heads that the menu names, and say it in words.
 * @param {Token} token
 * @param {number} place
 * @param {Head[]} off While it was written.
 */
export function showAttention(token, place, off) {
  const chosen = control("looker").value;
  const heads = cells
    .filter(({ head, isInduction }) => (chosen ? String(head) === chosen : isInduction))
    .map((cell) => cell.head);
  const rows = heads.map(([layer, head]) => token.attention[layer][head]);
  const mean = Array.from(
    rows[0],
    (_, at) => rows.reduce((a, row) => a + row[at], 0) / rows.length,
  );

  /** @type {Map<string, {weight: number, places: number}>} */
  const totals = new Map();
  for (const { text, weight } of showLooks(place, mean)) {
    const total = totals.get(text) ?? { weight: 0, places: 0 };
    totals.set(text, { weight: total.weight + weight, places: total.places + 1 });
  }
  const most = [...totals].sort(([, a], [, b]) => b.weight - a.weight).slice(0, 2);
  const parts = most.map(([text, { weight, places }]) => {
    const where = places > 1 ? ` in ${places} places` : "";
    return `“${text.trim()}”${where} (${percent(weight)})`;
  });
  const who = chosen ? "that head" : "the induction heads";
  const areOff = heads.every((head) => off.map(String).includes(String(head)));
  byId("looked").textContent =
    `To write it, ${who} looked most at ${parts.join(" and ")}.` +
    (areOff ? " With the switch off, nothing of that was passed on." : "");
}
