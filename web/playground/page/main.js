// What each button, key and address does. Every one of them ends in `write`.

import {
  addressParameters,
  NUMBERS,
  readSettings,
  usualSettings,
  writeAddress,
} from "./address.js";
import { readControls, SLIDERS, showSettings } from "./controls.js";
import { byId, control } from "./dom.js";
import { FAILURES, failureSettings } from "./failures.js";
import { inductionHeads, otherHeads, toggled } from "./heads-view.js";
import { placeToSwitch } from "./loops.js";
import { Run } from "./run.js";
import { placeClicked } from "./text-view.js";

/** @import { Head } from "../model/decoder.js" */
/** @import { Settings } from "../model/generation.js" */

const WATCHING_PAUSE = 35; // ms a token after a failure's button, or the eye could not follow
const SLIDER_REST = 400; // ms that a slider must rest before the address follows: one drag, one Back
const AFTER_A_PICK = 20; // tokens that there is always room for after a chosen one
const AFTER_A_SWITCH = 60; // and after heads are switched off

const run = new Run(usualSettings());
let addressTimer = 0;

/**
 * @param {Settings} settings
 * @param {{problems?: string[], kept?: number, pause?: number}} options
 */
function write(settings, { problems = [], kept = 0, pause = 0 } = {}) {
  clearTimeout(addressTimer);
  showSettings(settings);
  control("facts").value = settings.prompt;
  if (!control("facts").value) control("facts").value = ""; // the menu's own heading
  byId("problems").textContent = problems.join(" ");
  byId("share").textContent = "Copy link";
  if (kept === 0) document.body.classList.remove("choosing");
  run.start(settings, { kept, pause });
}

/** @type {typeof write} */
function writeAndRemember(settings, options) {
  write(settings, options);
  writeAddress(settings);
}

function watchingPause() {
  return matchMedia("(prefers-reduced-motion: reduce)").matches ? 0 : WATCHING_PAUSE;
}

/** To the top of the screen, which leaves room for the verdict under it. */
function scrollToText() {
  byId("text").scrollIntoView({ block: "start" });
}

function followAddress() {
  const parameters = addressParameters();
  if (parameters) {
    const { settings, problems } = readSettings(parameters);
    write(settings, { problems });
    if (settings.off.length > 0) byId("inside").hidden = false;
  } else {
    clearTimeout(addressTimer);
    run.clear();
    run.settings = usualSettings();
    showSettings(run.settings);
  }
}

// The three failures, and the almanac's menu

for (const name of Object.keys(FAILURES)) {
  let presses = 0;
  byId(name).addEventListener("click", () => {
    writeAndRemember(failureSettings(name, presses++), { pause: watchingPause() });
    if (name !== "loop") byId("inside").hidden = true;
    scrollToText();
  });
}

byId("facts").addEventListener("change", () => {
  const prompt = control("facts").value;
  if (!prompt) return;
  writeAndRemember({ ...failureSettings("hallucination", 0), prompt });
  scrollToText();
});

// The prompt and the sampler

/** @param {number} seedStep */
function submit(seedStep) {
  const { settings, problems } = readControls(run.settings);
  settings.seed = (settings.seed + seedStep) % (NUMBERS.seed.most + 1);
  if (seedStep && settings.temperature === 0)
    problems.push("At a temperature of 0, the seed changes nothing.");
  writeAndRemember(settings, { problems });
  scrollToText();
}

byId("controls").addEventListener("submit", (event) => {
  event.preventDefault();
  submit(0);
});
byId("again").addEventListener("click", () => submit(1));
byId("stop").addEventListener("click", () => {
  clearTimeout(addressTimer);
  run.stop();
  writeAddress(run.shown, "replaceState");
});

byId("prompt").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    submit(0);
  }
});

for (const name of SLIDERS) {
  byId(name).addEventListener("input", () => {
    const { settings, problems } = readControls(run.settings);
    write(settings, { problems });
    addressTimer = setTimeout(() => writeAddress(settings), SLIDER_REST);
    document.body.classList.remove("from-link"); // so on a phone, the text is right under the sliders
    byId("passage").scrollIntoView({ block: "nearest" });
  });
}

byId("share").addEventListener("click", async () => {
  writeAddress(run.shown);
  try {
    await navigator.clipboard.writeText(location.href);
    byId("share").textContent = "Copied";
  } catch {
    byId("problems").textContent =
      "This browser does not let the page copy. Copy the address from its bar.";
  }
});

// A token and its rivals

/** @param {number} place */
function openRivals(place) {
  if (!run.tokens[place]) return;
  run.select(place);
  run.look();
  document.body.classList.add("choosing"); // on a phone, this puts them right under the text
  byId("announcement").textContent =
    `${byId("selected").textContent}. ${byId("looked").textContent}`;
}

byId("passage").addEventListener("click", (event) => {
  const place = placeClicked(event);
  if (place < 0) return;
  openRivals(place);
  if (byId("inside").hidden) byId("rivals").scrollIntoView({ block: "nearest" });
});

byId("passage").addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return; // such as the browser's Back
  /** @type {Record<string, number>} */
  const places = {
    ArrowLeft: run.selected - 1,
    ArrowRight: run.selected + 1,
    Home: 0,
    End: run.tokens.length - 1,
    Enter: run.selected,
  };
  if (!(event.key in places)) return;
  event.preventDefault();
  openRivals(places[event.key]);
  if (event.key === "Enter") byId("rivals").querySelector("button")?.focus();
});

byId("previous").addEventListener("click", () => openRivals(run.selected - 1));
byId("next").addEventListener("click", () => openRivals(run.selected + 1));

byId("rivals").addEventListener("keydown", (event) => {
  const button = /** @type {HTMLElement} */ (event.target);
  /** @type {Record<string, Element | null>} */
  const targets = {
    ArrowUp: button.previousElementSibling,
    ArrowDown: button.nextElementSibling,
    Escape: byId("passage"),
  };
  const target = targets[event.key];
  if (target instanceof HTMLElement) {
    event.preventDefault();
    target.focus();
  }
});

byId("rivals").addEventListener("click", (event) => {
  const button = /** @type {HTMLElement} */ (event.target).closest("button");
  const place = run.selected;
  if (!button || !run.tokens[place]) return;
  const picks = new Map([...run.settings.picks].filter(([earlier]) => earlier < place));
  picks.set(place, Number(button.dataset.id));
  const room = Math.min(place + 1 + AFTER_A_PICK, NUMBERS.max_tokens.most);
  const max_tokens = Math.max(run.settings.max_tokens, room);
  writeAndRemember({ ...run.settings, picks, max_tokens }, { kept: place });
  document.body.classList.add("choosing");
});

// Inside a loop

byId("look-inside").addEventListener("click", () => {
  byId("inside").hidden = false;
  openRivals(placeToSwitch(run.tokens) - 1);
  scrollToText();
});
byId("looker").addEventListener("change", () => openRivals(run.selected));

/** @param {Head[]} off The text goes on without them, from where heads were first switched off. */
function switchOff(off) {
  const { settings, tokens } = run;
  const isAgain = settings.off_from > 0 || settings.off.length > 0;
  const written = tokens.filter((token) => !token.ends).length;
  const off_from = isAgain ? Math.min(settings.off_from, written) : placeToSwitch(tokens);
  const max_tokens = Math.min(off_from + AFTER_A_SWITCH, NUMBERS.max_tokens.most);
  const picks = new Map([...settings.picks].filter(([place]) => place < off_from));
  const options = { kept: off_from, pause: watchingPause() };
  writeAndRemember({ ...settings, off, off_from, max_tokens, picks }, options);
  document.body.classList.remove("choosing");
  byId("passage").scrollIntoView({ block: "nearest" });
}

let controlsDrawn = 0;
byId("induction-off").addEventListener("click", () => switchOff(inductionHeads()));
byId("others-off").addEventListener("click", () => switchOff(otherHeads(controlsDrawn++)));
byId("all-on").addEventListener("click", () => switchOff([]));
byId("heads").addEventListener("click", (event) => {
  const off = toggled(event, run.settings.off);
  if (off) switchOff(off);
});

byId("phrase-form").addEventListener("submit", (event) => {
  event.preventDefault();
  run.measure(control("phrase").value);
});

addEventListener("resize", () => {
  if (run.tokens.length > 0) run.drawVerdict(); // its plot is as wide as the card
});
addEventListener("popstate", followAddress);
byId("bench").hidden = false;
followAddress();
// On a phone, a shared text comes before the controls. Scrolling to it would skip the content warning.
document.body.classList.toggle("from-link", addressParameters() !== null);

const phrase = new URLSearchParams(location.search).get("phrase"); // as in lesson 01's link
if (phrase !== null) {
  if (!addressParameters()) write(failureSettings("loop", 0));
  byId("inside").hidden = false;
  control("phrase").value = phrase;
  run.measure(phrase);
  byId("phrase-form").scrollIntoView({ block: "nearest" });
}
