// The prompt, the sliders and the almanac's menu: settings in, and settings out.

import { NUMBER_NAMES, parametersOf, readSettings } from "./address.js";
import { byId, control } from "./dom.js";

/** @import { Settings } from "../model/generation.js" */
/** @import { Almanac } from "./almanac.js" */

export const SLIDERS = /** @type {const} */ (["temperature", "top_p", "top_k"]);
const NAMES = /** @type {const} */ (["prompt", ...NUMBER_NAMES]);

/** @type {Record<string, string>} What each control held before the reader touched it. */
const untouched = {};

/** @param {Settings} settings */
export function showSettings(settings) {
  for (const name of NAMES) {
    control(name).value = String(settings[name]);
    untouched[name] = control(name).value;
  }
  const remarks = {
    temperature: settings.temperature === 0 ? " (greedy)" : "",
    top_p: settings.top_p === 1 ? " (off)" : "",
    top_k: settings.top_k === 0 ? " (off)" : "",
  };
  for (const name of SLIDERS) {
    byId(`${name}-value`).textContent = settings[name] + remarks[name];
    control(name).setAttribute("aria-valuetext", settings[name] + remarks[name]);
  }
}

/**
 * The settings with the reader's changes. A control that was not touched keeps its exact value, which
 * may lie between a slider's steps. Picks go, and all heads come on: both belong to one text.
 * @param {Settings} settings
 */
export function readControls(settings) {
  const parameters = parametersOf({ ...settings, picks: new Map(), off: [] });
  for (const name of NAMES) {
    if (control(name).value !== untouched[name]) parameters.set(name, control(name).value);
  }
  return readSettings(parameters);
}

/** @param {Almanac} almanac */
export function listFacts({ facts }) {
  const levels = [...new Set(facts.map((fact) => fact.exposures))].sort((a, b) => a - b);
  for (const exposures of levels) {
    const group = document.createElement("optgroup");
    group.label = exposures ? `Seen ${exposures} times in training` : "Never seen in training";
    for (const fact of facts.filter((fact) => fact.exposures === exposures)) {
      group.append(new Option(`${fact.opening}…`, fact.opening));
    }
    byId("facts").append(group);
  }
}
