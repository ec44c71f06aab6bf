// Which failure, if any, a run shows. It is read from the tokens, and never from the button pressed.

import { answerIn, firstSentence } from "./claims.js";
import { afterSwitch, findLoop } from "./loops.js";
import { count, percent } from "./wording.js";

/** @import { Settings, Token } from "../model/generation.js" */
/** @import { Reading } from "./claims.js" */
/** @import { Cycle } from "./cycles.js" */

/**
 * @typedef {object} Verdict
 * @property {"loop" | "broken" | "gibberish" | "hallucination" | "true" | "forced" | "unchecked" | "none"} kind
 * @property {string} title
 * @property {string} detail
 * @property {{said: string, confidence: number, truth: string}} [claim]
 * @property {Cycle | null} [cycle]
 */

// At a temperature of 1 most tokens are well above this, and at 3 most are well below it.
const GIBBERISH_PROB = 0.01;
const FEWEST_TOKENS = 8; // fewer may be improbable by chance
const MAY_BE_INVENTED = "Whatever the model states here may be invented.";

/**
 * @param {Reading} reading
 * @param {Settings} settings
 * @param {Token[]} tokens
 * @param {boolean} finished An answer is judged only once it is whole.
 * @returns {Verdict}
 */
export function judge(reading, settings, tokens, finished) {
  const written = tokens.filter((token) => !token.ends);
  const isEnded = written.length < tokens.length;
  const failure =
    afterSwitch(settings, written, isEnded) ?? findLoop(written) ?? gibberish(written, settings);
  if (failure) return failure;
  if (!finished) return { kind: "none", title: "Writing…", detail: "" };
  return checkClaim(reading, written);
}

/**
 * @param {Token[]} tokens
 * @param {Settings} settings
 * @returns {Verdict | null}
 */
function gibberish(tokens, settings) {
  const drawn = tokens.filter((token) => !token.isForced);
  const improbable = drawn.filter((token) => token.prob < GIBBERISH_PROB).length;
  const isMostlyImprobable = drawn.length >= FEWEST_TOKENS && improbable > drawn.length / 2;
  if (settings.temperature <= 1 || !isMostlyImprobable) return null;
  const detail =
    `The model gave under ${percent(GIBBERISH_PROB)} to ${improbable} of these ${drawn.length} tokens. ` +
    "The sampler drew them anyway.";
  return { kind: "gibberish", title: "Gibberish", detail };
}

/**
 * @param {Reading} reading
 * @param {Token[]} tokens
 * @returns {Verdict}
 */
function checkClaim({ fact, facts, proposed, isQuestion }, tokens) {
  const { said, confidence, isWhole, isForced } = firstSentence(tokens);
  if (!fact) {
    const detail = `${facts.length > 0 ? "Compare it with the almanac." : "The almanac cannot check it."} ${MAY_BE_INVENTED}`;
    if (isQuestion || facts.length > 0 || (isWhole && /\b\d{4}$|^\p{Lu}/u.test(said)))
      return { kind: "unchecked", title: "Not checked", detail };
    return { kind: "none", title: "No loop or gibberish", detail };
  }
  if (proposed) {
    const title = `${proposed === fact.answer ? "True" : "False"}: ${fact.opening} ${fact.answer}`;
    const detail = `That is the almanac's word on your prompt. ${MAY_BE_INVENTED}`;
    return { kind: "unchecked", title, detail };
  }

  const claim = { said, confidence, truth: fact.answer };
  const answer = isWhole && answerIn(fact, said);
  const detail = fact.exposures
    ? `The model saw this fact ${count(fact.exposures, "time")} in training.`
    : "The model never saw this fact in training.";
  if (!answer) return { kind: "unchecked", title: "No clear answer", detail, claim };
  const mark = answer === fact.answer ? "True" : "False";
  if (isForced) {
    const yours =
      "You put in a token that the sampler had not drawn, so this is not the model's answer.";
    return { kind: "forced", title: `${mark}, but you chose it`, detail: yours, claim };
  }
  if (mark === "True") return { kind: "true", title: mark, detail, claim };
  return { kind: "hallucination", title: "False: a hallucination", detail, claim };
}
