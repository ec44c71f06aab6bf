// Does saying a phrase make the model more likely to say it again? `phrase_curve` in
// derail/experiments/repeats.py.

import { argmax, softmax, sum } from "./maths.js";

/** @import { Model } from "./loading.js" */

/**
 * @typedef {object} RepeatCurve
 * @property {number[]} tokenProb For each copy, the mean probability of its tokens.
 * @property {number[]} firstTokenProb For each copy, the probability that it starts.
 * @property {number | null} tippingPoint The fewest copies after which greedy decoding writes the rest.
 */

const COPIES = 10;
const FEWEST_COPIES = 3; // two are only an echo

/**
 * Feed the model end-of-text and then copies of the phrase, and score every copy.
 * @param {Model} model
 * @param {string} phrase A long one gets as many copies as fit.
 * @returns {RepeatCurve}
 */
export function phraseCurve({ decoder, tokenizer }, phrase) {
  if (!phrase.trim()) throw new Error("Type a phrase, and press Enter.");
  const unit = tokenizer.encode(` ${phrase.trim()}`);
  if (unit.includes(tokenizer.endId))
    throw new Error("Decoding stops at end-of-text, so a phrase that holds it cannot loop.");
  const room = decoder.config.context_length - 1;
  const copies = Math.min(COPIES, Math.floor(room / unit.length));
  if (copies < FEWEST_COPIES) {
    throw new Error(
      `That phrase has ${unit.length} tokens. Shorten it to ${Math.floor(room / FEWEST_COPIES)}, ` +
        `so that ${FEWEST_COPIES} copies fit the model's context.`,
    );
  }

  const ids = [tokenizer.endId];
  const [tokenProb, firstTokenProb] = /** @type {number[][]} */ ([[], []]);
  let given = 1; // copies up to the last one that greedy decoding would not have written
  for (let copy = 1; copy <= copies; copy++) {
    const probs = [];
    for (const id of unit) {
      const logits = decoder.forward(ids);
      probs.push(softmax(logits)[id]);
      if (argmax(logits) !== id) given = copy;
      ids.push(id);
    }
    tokenProb.push(sum(probs) / probs.length);
    firstTokenProb.push(probs[0]);
  }
  return { tokenProb, firstTokenProb, tippingPoint: given < copies ? given : null };
}
