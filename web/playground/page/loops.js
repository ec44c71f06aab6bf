// Whether a text loops, and what became of its loop when heads were switched off.

import { softmax, sum } from "../model/maths.js";
import { longestCycle, repeatingId } from "./cycles.js";
import { count, percent } from "./wording.js";

/** @import { Settings, Token } from "../model/generation.js" */
/** @import { Cycle } from "./cycles.js" */
/** @import { Verdict } from "./verdict.js" */

// As `repeated_phrases` in derail/detection/near.py.
const PHRASE = 4; // words: shorter phrases recur in any text
const PHRASE_WORDS = { fewest: 60, most: 200 };

/**
 * @param {Token[]} tokens
 * @returns {Verdict | null}
 */
export function findLoop(tokens) {
  const cycle = longestCycle(tokens.map((token) => token.id));
  if (cycle) {
    const probs = repeatProbs(tokens, cycle).slice(0, cycle.copies).map(percent);
    const detail =
      `${cycle.copies} copies of the same ${count(cycle.period, "token")}. On average, the model gave ` +
      `${probs[0]} to a token of the first copy, and ${probs.at(-1)} to one of the last.`;
    return { kind: "loop", title: "A loop", detail, cycle };
  }
  const share = repeatedPhrases(tokens.map((token) => token.text).join(""));
  if (share <= 0.5) return null;
  const detail = `The copies are not exact, but ${percent(share)} of its four-word phrases are repeats.`;
  return { kind: "loop", title: "A loop", detail };
}

/** @param {string} text */
function repeatedPhrases(text) {
  const words = (text.toLowerCase().match(/\p{L}+|\d+/gu) ?? []).slice(-PHRASE_WORDS.most);
  if (words.length < PHRASE_WORDS.fewest) return 0;
  const phrases = words.slice(PHRASE - 1).map((_, first) => words.slice(first, first + PHRASE));
  return 1 - new Set(phrases.map(String)).size / phrases.length;
}

/**
 * The repeat probability (Xu et al. 2022): for each copy, the mean probability of its tokens. After
 * the last copy, it is that of the tokens which would have repeated something, a copy's length at a time.
 * @param {Token[]} tokens
 * @param {Cycle} cycle
 */
export function repeatProbs(tokens, { start, period, copies }) {
  const ids = tokens.map((token) => token.id);
  const probs = tokens.map((token, place) => {
    if (place < start + copies * period) return token.prob;
    const id = repeatingId(ids, place);
    return id === undefined ? 0 : softmax(token.logits)[id];
  });
  return Array.from({ length: Math.floor((tokens.length - start) / period) }, (_, copy) => {
    const first = start + copy * period;
    return sum(probs.slice(first, first + period)) / period;
  });
}

/**
 * Where heads are switched off: at the end of a loop that is still going, or else in its middle.
 * @param {Token[]} tokens
 */
export function placeToSwitch(tokens) {
  const ids = tokens.filter((token) => !token.ends).map((token) => token.id);
  const cycle = longestCycle(ids);
  if (!cycle) return ids.length;
  const isGoing = !tokens.at(-1)?.ends && goesOn(ids, cycle.start + cycle.period, cycle);
  const middle = cycle.start + Math.ceil(cycle.copies / 2) * cycle.period;
  if (isGoing) return ids.length;
  return longestCycle(ids.slice(0, middle)) ? middle : cycle.start + cycle.copies * cycle.period;
}

/**
 * @param {number[]} ids
 * @param {number} from Whether they keep to the cycle from this place to the end.
 * @param {Cycle} cycle
 */
function goesOn(ids, from, { period }) {
  return ids.slice(from).every((id, step) => id === ids[from + step - period]);
}

/**
 * What became of a loop that was running when heads were switched off. Null if there was none.
 * @param {Settings} settings
 * @param {Token[]} tokens
 * @param {boolean} isEnded Whether the model ended the text after them.
 * @returns {Verdict | null}
 */
export function afterSwitch({ off, off_from }, tokens, isEnded) {
  const before = off.length > 0 && findLoop(tokens.slice(0, off_from));
  const after = tokens.slice(off_from);
  if (!before || (after.length === 0 && !isEnded)) return null;
  const ids = tokens.map((token) => token.id);
  const without = `Without ${count(off.length, "head")}, the model`;
  if (before.cycle && !isEnded && goesOn(ids, off_from, before.cycle)) {
    const detail = `${without} went on copying for all ${count(after.length, "token")}.`;
    return { kind: "loop", title: "The loop survives", detail, cycle: longestCycle(ids) };
  }
  const { cycle } = before;
  if (findLoop(after)) {
    const detail = `${without} did not keep to its copies for good, but it still repeats itself.`;
    return { kind: "loop", title: "The loop survives, changed", detail, cycle };
  }
  const detail = `${without} ${after.length > 0 ? "wrote something else" : "ended the text"}.`;
  return { kind: "broken", title: "The loop is broken", detail, cycle };
}
