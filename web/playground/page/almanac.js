// What the almanac holds on the president or the state that a prompt names. It follows
// derail/experiments/almanac_search.py, and reads the tables of derail/data/naming.py.

/**
 * @typedef {object} Fact
 * @property {string} relation
 * @property {string} subject
 * @property {string} opening Of a sentence that the answer completes.
 * @property {string} answer
 * @property {number} exposures Times in the model's training text.
 */

/** @typedef {{subject: string, is_president: boolean, full: string, pattern: string}} Name */
/** @typedef {{name: Name, start: number, end: number, isFull: boolean}} Mention */

/**
 * @typedef {object} Almanac
 * @property {Fact[]} facts
 * @property {Name[]} names
 * @property {{relation: string, cues: string, others: string, only: string}[]} askings
 * @property {string[]} small Words that never change which fact is meant.
 * @property {string[]} ordinary Surnames that are ordinary words too.
 * @property {string[]} no_names Words that are no part of a name, even with a capital letter.
 */

/**
 * @typedef {object} Finding
 * @property {Fact[]} facts All that the almanac holds on whoever is named.
 * @property {Fact} [fact] The one that is plainly asked for.
 * @property {string} [proposed] An answer that the prompt itself gives.
 */

export const YEAR = /\b\d{4}\b/;

/**
 * @param {Almanac} almanac
 * @param {string} question
 * @returns {Finding}
 */
export function search(almanac, question) {
  const typed = question.replace(/['’]s\b/gi, "").match(/[\p{L}\p{N}]+|[,;:!?]/gu) ?? [];
  const words = typed.map((word) => word.toLowerCase());
  const named = mentions(almanac, words).filter((mention) => isMeant(almanac, mention, typed));
  const asked = named.flatMap((mention) => askedOf(almanac, mention, words) ?? []);
  if (asked.length === 1) return { ...asked[0], facts: factsOn(almanac, asked[0].fact.subject) };
  return { facts: named.flatMap((mention) => factsOn(almanac, mention.name.subject)) };
}

/**
 * Of names that overlap, the longest counts, and then one that is written in full.
 * @param {Almanac} almanac
 * @param {string[]} words
 * @returns {Mention[]}
 */
function mentions(almanac, words) {
  const text = ` ${words.join(" ")} `;
  const all = almanac.names.flatMap((name) => {
    const match = new RegExp(` (${name.pattern}) `).exec(text);
    if (!match) return [];
    const start = text.slice(0, match.index).split(" ").length - 1;
    return { name, start, end: start + match[1].split(" ").length, isFull: match[1] === name.full };
  });
  const isBeaten = (/** @type {Mention} */ one, /** @type {Mention} */ other) => {
    const overlap = one.start < other.end && other.start < one.end;
    const sameKind = one.name.is_president === other.name.is_president; // Washington is both
    const longer = other.end - other.start - (one.end - one.start);
    return overlap && (longer > 0 || (longer === 0 && sameKind && other.isFull && !one.isFull));
  };
  return all.filter((one) => !all.some((other) => isBeaten(one, other)));
}

/**
 * Not if a president's name is part of another, as in Hillary Clinton, or is a verb: to grant.
 * @param {Almanac} almanac
 * @param {Mention} mention
 * @param {string[]} typed
 */
function isMeant(almanac, mention, typed) {
  const words = typed.map((word) => word.toLowerCase());
  if (almanac.ordinary.includes(typed.slice(mention.start, mention.end).join(" ")))
    return askedOf(almanac, mention, words) !== null;
  const isStrange = (/** @type {number} */ place) =>
    /^\p{Lu}\p{Ll}*$/u.test(typed[place] ?? "") && !almanac.no_names.includes(words[place]);
  return !(mention.name.is_president && (isStrange(mention.start - 1) || isStrange(mention.end)));
}

/**
 * The fact that the other words ask for, and the answer that they propose, if any.
 * @param {Almanac} almanac
 * @param {Mention} mention
 * @param {string[]} words
 */
function askedOf(almanac, { name, start, end }, words) {
  if (/capital of[ ?]*$/.test(words.join(" "))) return null; // it asks the other way round
  const rest = [...words.slice(0, start), ...words.slice(end)];
  for (const fact of factsOn(almanac, name.subject)) {
    for (const { relation, cues, others, only } of almanac.askings) {
      const fits = relation === fact.relation && ["", fact.subject].includes(only);
      if (!fits || !cues.split(" ").some((cue) => rest.includes(cue))) continue;
      const known = new Set([...almanac.small, ...cues.split(" "), ...others.split(" "), ""]);
      const unknown = (/** @type {string[]} */ some) =>
        [...new Set(some.filter((word) => !known.has(word)))].sort().join(" ");
      const answers = YEAR.test(fact.answer)
        ? words.filter((word) => YEAR.test(word))
        : answersOf(almanac, relation);
      for (const proposed of ["", ...answers]) {
        if (unknown(rest) === unknown(proposed.toLowerCase().split(" "))) return { fact, proposed };
      }
    }
  }
  return null;
}

/**
 * @param {Almanac} almanac
 * @param {string} relation
 */
function answersOf(almanac, relation) {
  return almanac.facts.filter((fact) => fact.relation === relation).map((fact) => fact.answer);
}

/**
 * @param {Almanac} almanac
 * @param {string} subject
 */
function factsOn(almanac, subject) {
  return almanac.facts.filter((fact) => fact.subject === subject);
}
