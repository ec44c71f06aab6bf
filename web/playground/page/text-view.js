// The text, with each token shaded and underlined by the probability that the model gave it.
// It is one tab stop, and plain text to a screen reader. The arrow keys move through its tokens.

import { byId, element } from "./dom.js";
import { percent } from "./wording.js";

/** @import { Token } from "../model/generation.js" */

/** @type {Record<string, string>} What the reader sees in place of a special token. */
const TAGS = { "<|user|>": "question", "<|assistant|>": "answer", "<|endoftext|>": "new text" };
const FAINT = 0.02; // less attention than this is not drawn
const passage = byId("passage");

/** @type {HTMLElement[]} One for each token of the prompt that the model can see. */
let given = [];
/** @type {HTMLElement[]} One for each token written, end-of-text included. */
const spans = [];

/** @param {number} kept So many tokens stay. */
export function resetText(kept) {
  for (const span of spans.splice(kept)) span.remove();
  byId("generation").replaceChildren(...spans);
  showLooks(0, []);
}

/**
 * @param {string[]} texts Of the prompt's tokens.
 * @param {boolean} isCut Whether there was more before them.
 */
export function showPrompt(texts, isCut) {
  given = texts.map((text) => piece("given", text));
  byId("given").replaceChildren(isCut ? "…" : "", ...given);
}

/**
 * @param {string} className
 * @param {string} text
 */
function piece(className, text) {
  if (!Object.hasOwn(TAGS, text)) return element("span", className, text);
  const span = element("span", className);
  span.dataset.tag = TAGS[text];
  return span;
}

/**
 * @param {Token} token
 * @param {boolean} isPicked
 * @param {boolean} isFirstOff Whether heads are off from this token on.
 */
export function addToken(token, isPicked, isFirstOff) {
  const span = piece("token", token.ends ? "end of text" : token.text);
  span.classList.toggle("picked", isPicked);
  span.classList.toggle("first-off", isFirstOff);
  span.style.setProperty("--prob", token.prob.toFixed(3));
  span.title = percent(token.prob);
  spans.push(span);
  if (token.ends) {
    byId("generation").append(token.text); // U+FFFD, if a character was left unfinished
    byId("ending").append(span);
  } else {
    byId("generation").append(span);
  }
  const firstOff = spans.find((earlier) => earlier.classList.contains("first-off"));
  if (firstOff) passage.scrollTop = firstOff.offsetTop - passage.clientHeight / 4;
}

/** @param {number} place */
export function markToken(place) {
  passage.querySelector(".selected")?.classList.remove("selected");
  const span = spans[place];
  span.classList.add("selected");
  const isAbove = span.offsetTop < passage.scrollTop;
  const isBelow = span.offsetTop + span.offsetHeight > passage.scrollTop + passage.clientHeight;
  if (isAbove || isBelow) passage.scrollTop = span.offsetTop - passage.clientHeight / 2;
}

/**
 * Frame the tokens that the model looked at, the more heavily the more it looked.
 * @param {number} place Of the token that it then wrote.
 * @param {number[]} weights On the tokens just before that.
 */
export function showLooks(place, weights) {
  const all = [...given, ...spans];
  const first = given.length + place - weights.length;
  const most = Math.max(...weights);
  all.forEach((span, at) => {
    const weight = weights[at - first] ?? 0;
    span.classList.toggle("looked-at", weight >= Math.min(FAINT, most / 2) && weight > 0);
    span.style.setProperty("--look", weight ? (weight / most).toFixed(3) : null);
  });
  return weights.map((weight, at) => {
    const span = all[first + at]; // an empty prompt is an end-of-text that is not shown
    return { text: span ? span.dataset.tag || span.textContent || "" : "the start", weight };
  });
}

/** @param {Event} click */
export function placeClicked(click) {
  return spans.indexOf(/** @type {HTMLElement} */ (click.target));
}
