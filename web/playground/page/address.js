// Settings in the page's address, so that a link gives the same text again.

/** @import { Settings } from "../model/generation.js" */

const VOCABULARY = 2048;
const [LAYERS, HEADS] = [4, 6];
const LONGEST_QUERY = 4000; // servers refuse a long one, so it then follows "#", which is never sent
export const LONGEST_PROMPT = 50_000; // characters; far more than the model can see

/** Each number runs from 0 to its `most`. One that is left out has the library's default. */
export const NUMBERS = {
  temperature: { usual: 1, most: 100, whole: false },
  top_p: { usual: 1, most: 1, whole: false },
  top_k: { usual: 0, most: VOCABULARY, whole: true },
  max_tokens: { usual: 200, most: 2000, whole: true },
  seed: { usual: 0, most: 2 ** 32 - 1, whole: true },
};
export const NUMBER_NAMES = /** @type {(keyof typeof NUMBERS)[]} */ (Object.keys(NUMBERS));

/** @returns {Settings} */
export function usualSettings() {
  return {
    prompt: "The President said that",
    temperature: NUMBERS.temperature.usual,
    top_p: NUMBERS.top_p.usual,
    top_k: NUMBERS.top_k.usual,
    max_tokens: NUMBERS.max_tokens.usual,
    seed: NUMBERS.seed.usual,
    picks: new Map(),
    off: [],
    off_from: 0,
  };
}

/** The parameters in the address, or null if it holds no setting. */
export function addressParameters() {
  for (const part of [location.hash, location.search]) {
    const parameters = new URLSearchParams(part.slice(1));
    if (Object.keys(usualSettings()).some((name) => parameters.has(name))) return parameters;
  }
  return null;
}

/**
 * A value that cannot be used is replaced, and a sentence in `problems` says so.
 * @param {URLSearchParams} parameters
 */
export function readSettings(parameters) {
  const settings = usualSettings();
  const problems = [];

  settings.prompt = parameters.get("prompt") ?? settings.prompt;
  if (settings.prompt.length > LONGEST_PROMPT) {
    settings.prompt = settings.prompt.slice(-LONGEST_PROMPT);
    problems.push(
      `Only the last ${LONGEST_PROMPT.toLocaleString("en")} characters of the prompt are kept.`,
    );
  }

  for (const name of NUMBER_NAMES) {
    const given = parameters.get(name);
    if (given === null) continue;
    const { usual, most, whole } = NUMBERS[name];
    const value = given.trim() === "" ? NaN : Number(given);
    const inRange = Number.isNaN(value) ? usual : Math.min(Math.max(value, 0), most);
    settings[name] = whole ? Math.round(inRange) : inRange;
    if (settings[name] !== value) {
      const rule = `a ${whole ? "whole " : ""}number from 0 to ${most.toLocaleString("en")}`;
      problems.push(`${name} must be ${rule}, so ${settings[name]} is used.`);
    }
  }

  const picks = readPairs(parameters.get("picks"), NUMBERS.max_tokens.most, VOCABULARY);
  if (picks) settings.picks = new Map(picks);
  else problems.push("The chosen tokens in this address cannot be read, so they are left out.");

  const off = readPairs(parameters.get("off"), LAYERS, HEADS);
  const from = parameters.get("off_from") ?? "0";
  if (off && /^\d{1,4}$/.test(from)) Object.assign(settings, { off, off_from: Number(from) });
  else problems.push("The heads in this address cannot be read, so all are on.");
  return { settings, problems };
}

/**
 * "3-415_10-22" is the pairs (3, 415) and (10, 22). It gives null if they cannot be used.
 * @param {string | null} text
 * @param {number} firstLimit Each first number must be under this...
 * @param {number} secondLimit ...and each second under this.
 */
function readPairs(text, firstLimit, secondLimit) {
  /** @type {[number, number][]} */
  const pairs = [];
  for (const pair of text ? new Set(text.split("_")) : []) {
    const [first, second] = pair.split("-").map(Number);
    if (!/^\d+-\d+$/.test(pair) || first >= firstLimit || second >= secondLimit) return null;
    pairs.push([first, second]);
  }
  return pairs;
}

/** @param {[number, number][]} pairs */
function pairsText(pairs) {
  return pairs.map((pair) => pair.join("-")).join("_");
}

/** @param {Settings} settings */
export function parametersOf(settings) {
  const parameters = new URLSearchParams({ prompt: settings.prompt });
  for (const name of NUMBER_NAMES) parameters.set(name, String(settings[name]));
  if (settings.picks.size > 0) parameters.set("picks", pairsText([...settings.picks]));
  if (settings.off.length > 0) {
    parameters.set("off", pairsText(settings.off));
    parameters.set("off_from", String(settings.off_from));
  }
  return parameters;
}

/**
 * Put the settings in the address, as a step that Back undoes.
 * @param {Settings} settings
 * @param {"pushState" | "replaceState"} how The second adds no step.
 */
export function writeAddress(settings, how = "pushState") {
  const query = parametersOf(settings).toString();
  if (query === addressParameters()?.toString()) return;
  history[how](null, "", location.pathname + (query.length > LONGEST_QUERY ? "#" : "?") + query);
}
