// Finding the longest exact cycle in a sequence: `longest_cycle` in derail/detection/cycles.py.

/** @typedef {{start: number, period: number, copies: number}} Cycle */

const MIN_COPIES = 3; // two are only an echo
const MIN_SPAN = 24; // tokens; healthy text has shorter repeats

/**
 * The longest stretch, anywhere, that is made of exact copies of a unit.
 * @param {number[]} ids
 * @returns {Cycle | null}
 */
export function longestCycle(ids) {
  let found = null;
  let longest = 0;
  for (let period = 1; period * MIN_COPIES <= ids.length; period++) {
    let start = 0; // from here on, each id is the same as the one a period before it
    for (let end = period + 1; end <= ids.length; end++) {
      if (ids[end - 1] !== ids[end - 1 - period]) start = end - period;
      const copies = Math.floor((end - start) / period);
      if (end - start > longest && copies >= MIN_COPIES && copies * period >= MIN_SPAN) {
        found = { start, period, copies };
        longest = end - start;
      }
    }
  }
  return found;
}

/**
 * The id that would go on with a repeat: what followed the longest earlier match of the ending.
 * @param {number[]} ids
 * @param {number} place Only the ids before it count.
 * @returns {number | undefined}
 */
export function repeatingId(ids, place) {
  let found;
  let longest = 0;
  for (let earlier = place - 1; earlier > longest; earlier--) {
    let length = 0;
    while (length < earlier && ids[earlier - 1 - length] === ids[place - 1 - length]) length++;
    if (length > longest) [found, longest] = [ids[earlier], length];
  }
  return found;
}
