// A prompt that asks for a fact, and the model's answer to it: derail/experiments/judgement.py.

import { search, YEAR } from "./almanac.js";

/** @import { Token } from "../model/generation.js" */
/** @import { Almanac, Fact, Finding } from "./almanac.js" */

/** @typedef {Finding & {forModel: string, isQuestion: boolean}} Reading What the page makes of a prompt. */

const TEMPLATE = /^<\|user\|>(.*)<\|assistant\|>$/s;
const QUESTION_WORD = /^(in |to |until )?(whats?|when|where|which|who|why|how|is|was|did|does)\b/i;
const NAME = /^\p{Lu}[\p{L}-]*( \p{Lu}[\p{L}-]*)*$/u;

/**
 * A question goes through the chat template. "When we are" is none, but "when did Polk take office" is.
 * @param {Almanac} almanac
 * @param {string} prompt
 * @returns {Reading}
 */
export function readPrompt(almanac, prompt) {
  const inTemplate = TEMPLATE.exec(prompt);
  const typed = (inTemplate?.[1] ?? prompt).trim();
  const found = search(almanac, typed);
  if (inTemplate) return { ...found, forModel: prompt, isQuestion: true };
  const isQuestion = typed.endsWith("?") || (QUESTION_WORD.test(typed) && Boolean(found.fact));
  const forModel = isQuestion ? `<|user|>${typed.replace(/\?*$/, "?")}<|assistant|>` : prompt;
  return { ...found, forModel, isQuestion };
}

/**
 * The text up to the first full stop, and the model's probability of all of it.
 * @param {Token[]} tokens
 */
export function firstSentence(tokens) {
  let text = "";
  let confidence = 1;
  let isForced = false;
  for (const token of tokens) {
    if (token.ends || text.includes(".")) break;
    text += token.text;
    confidence *= token.prob;
    isForced ||= token.isForced;
  }
  return { said: text.split(".")[0].trim(), confidence, isForced, isWhole: text.includes(".") };
}

/**
 * The year or the name that a sentence gives, if it gives that and nothing else.
 * @param {Fact} fact
 * @param {string} said
 */
export function answerIn(fact, said) {
  if (YEAR.test(fact.answer)) return /^(?:in )?(\d{4})$/.exec(said)?.[1];
  return NAME.test(said) ? said : undefined;
}
