// From a prompt to tokens: `plain_generate` in derail/decoding/generation.py, with the reader's picks.

import { softmax } from "./maths.js";
import { seededRandom } from "./random.js";
import { draw, samplerProbs } from "./sampler.js";

/** @import { Head } from "./decoder.js" */
/** @import { Model } from "./loading.js" */

/**
 * These decide the text, so an address that holds them gives the same text again.
 * @typedef {object} Settings
 * @property {string} prompt
 * @property {number} temperature
 * @property {number} top_p
 * @property {number} top_k
 * @property {number} max_tokens
 * @property {number} seed
 * @property {Map<number, number>} picks The id that the reader chose, by its place in the text.
 * @property {Head[]} off Heads that are switched off...
 * @property {number} off_from ...for the token at this place, and all after it.
 */

/**
 * @typedef {object} Token
 * @property {number} id
 * @property {string} text A character of several tokens is in the text of the last of them.
 * @property {number} prob The model's own, before the sampler.
 * @property {Float32Array} logits Of this token and all its rivals.
 * @property {Float32Array[][]} attention On each of the tokens just before it, (layers, heads, S).
 * @property {boolean} isForced Whether the reader chose it in place of the sampler's draw.
 * @property {boolean} ends Whether it is end-of-text, which is no part of the text.
 */

/**
 * Score every possible next token, draw one, feed it back, and go round again.
 * @param {Model} model
 * @param {Settings} settings
 * @param {number[]} known The first ids, if an earlier run wrote them. They are not given out again.
 * @returns {Generator<Token>}
 */
export function* generate({ decoder, tokenizer }, settings, known = []) {
  const context = decoder.config.context_length;
  const random = seededRandom(settings.seed);
  const utf8 = new TextDecoder("utf-8", { ignoreBOM: true }); // it holds back part of a character
  let window = tokenizer.encode(settings.prompt).slice(-context); // what the model can see
  if (window.length === 0) window = [tokenizer.endId];

  for (let place = 0; place < settings.max_tokens; place++) {
    const uniform = random(); // at every place, so that a pick does not shift the later draws
    const off = place >= settings.off_from ? settings.off : [];
    const logits = place < known.length ? null : decoder.forward(window, off);
    const drawn = logits ? draw(samplerProbs(logits, settings), uniform) : known[place];
    const id = settings.picks.get(place) ?? drawn;

    const ends = id === tokenizer.endId;
    const more = !ends && place + 1 < settings.max_tokens;
    const text = ends ? utf8.decode() : utf8.decode(tokenizer.bytes[id], { stream: more });
    if (logits) {
      const prob = softmax(logits)[id];
      yield { id, text, prob, logits, attention: decoder.attention, isForced: id !== drawn, ends };
    }
    if (ends) return;

    window.push(id);
    if (window.length > context) window = window.slice(-context / 2); // go on from the last half
  }
}
