// The text that is being written: orders go to the worker, and its reports go on the page.

import { readPrompt } from "./claims.js";
import { listFacts } from "./controls.js";
import { showCurve, showCurveNote } from "./curve-view.js";
import { showDistribution } from "./distribution-view.js";
import { byId, control } from "./dom.js";
import { drawHeads, showAttention, showOff } from "./heads-view.js";
import { addToken, markToken, resetText, showPrompt } from "./text-view.js";
import { judge } from "./verdict.js";
import { showVerdict } from "./verdict-view.js";
import { count, percent, tokenName } from "./wording.js";

/** @import { Settings, Token } from "../model/generation.js" */
/** @import { Order, Report } from "../model/worker.js" */
/** @import { Almanac } from "./almanac.js" */
/** @import { Reading } from "./claims.js" */

const ENDINGS = {
  stop: "the model ended the text",
  length: "cut off at the token limit",
  stopped: "stopped by you",
  error: "the model could not run",
};

export class Run {
  /** @param {Settings} settings */
  constructor(settings) {
    this.settings = settings;
    this.number = 0; // reports on any other run are out of date
    this.tokens = /** @type {Token[]} */ ([]);
    this.selected = 0; // the place of the token whose rivals are shown
    this.isWriting = false;
    this.hasFailed = false;
    this.names = /** @type {string[]} */ ([]);
    this.wasStopped = false;
    /** @type {Reading} */
    this.reading = { facts: [], forModel: "", isQuestion: false };

    /** @type {Promise<Almanac>} */
    this.almanac = Promise.all([loadData("almanac.json"), loadData("induction.json")]).then(
      ([almanac, induction]) => {
        listFacts(almanac);
        drawHeads(induction);
        return almanac;
      },
    );
    this.almanac.catch((error) => this.fail(error.message));
    this.worker = new Worker(new URL("../model/worker.js", import.meta.url), { type: "module" });
    this.worker.onerror = () => this.fail("its code did not load");
    this.worker.onmessage = (event) => this.receive(event.data);
  }

  /**
   * Write a text, in place of any that is being written.
   * @param {Settings} settings
   * @param {{kept?: number, pause?: number}} options So many tokens stay; milliseconds after each new one.
   */
  async start(settings, { kept = 0, pause = 0 } = {}) {
    if (this.hasFailed) return;
    this.settings = settings;
    const run = ++this.number;
    this.tokens.length = kept;
    this.selected = kept;
    this.wasStopped = false;
    resetText(kept);
    if (kept === 0) showPrompt([], false);
    byId("looked").textContent = "";
    this.setWriting(true);
    byId("status").textContent = "Waiting for the model…";

    const almanac = await this.almanac.catch(() => null);
    if (!almanac || run !== this.number || !this.isWriting) return;
    showOff(settings.off);
    this.reading = readPrompt(almanac, settings.prompt);
    const forModel = { ...settings, prompt: this.reading.forModel };
    const known = this.tokens.map((token) => token.id);
    this.worker.postMessage(/** @satisfies {Order} */ ({ run, settings: forModel, known, pause }));
  }

  stop() {
    if (!this.isWriting) return;
    this.wasStopped = true;
    this.finish("stopped");
  }

  /** The settings that give the text on the screen, and no more. */
  get shown() {
    return this.wasStopped ? { ...this.settings, max_tokens: this.tokens.length } : this.settings;
  }

  /** @param {string} phrase Show its repeat curve. */
  measure(phrase) {
    showCurveNote("Measuring…");
    this.worker.postMessage({ phrase });
  }

  /** Back to how the page opens. */
  clear() {
    this.stop();
    this.tokens = [];
    this.wasStopped = false;
    resetText(0);
    showPrompt([], false);
    byId("generation").removeAttribute("data-finish-reason");
    for (const id of ["status", "prompt-note", "looked", "announcement"]) byId(id).textContent = "";
    for (const id of ["verdict", "step", "inside"]) byId(id).hidden = true;
  }

  /** @param {number} place Show this token's rivals. */
  select(place) {
    const token = this.tokens[place];
    if (!token) return;
    this.selected = place;
    markToken(place);
    byId("step").hidden = false;
    byId("selected").textContent =
      `Token ${place + 1} is ${this.names[token.id]} (${percent(token.prob)})`;
    showDistribution(token, this.settings, this.names);
  }

  /** Show where the model looked to write the selected token. */
  look() {
    const token = this.tokens[this.selected];
    const { off, off_from } = this.settings;
    if (token) showAttention(token, this.selected, this.selected >= off_from ? off : []);
  }

  /** @param {Report} report */
  receive(report) {
    if (this.hasFailed || ("run" in report && (report.run !== this.number || !this.isWriting)))
      return;
    switch (report.kind) {
      case "progress":
        byId("loading").textContent =
          `Downloading the model: ${(report.bytes / 1e6).toFixed(1)} of 4.4 MB`;
        if (this.isWriting) byId("status").textContent = byId("loading").textContent;
        break;
      case "ready":
        this.names = report.vocabulary.map(tokenName);
        byId("loading").textContent = "The model is running on your device.";
        break;
      case "failed":
        this.fail(report.reason);
        break;
      case "prompt":
        byId("status").textContent = "Writing…";
        showPrompt(report.texts, report.length > report.texts.length);
        byId("prompt-note").textContent = promptNote(
          this.reading.forModel,
          report.length,
          report.texts.length,
        );
        break;
      case "curve":
        showCurve(report.curve);
        break;
      case "no curve":
        showCurveNote(report.reason);
        break;
      case "tokens":
        for (const token of report.tokens) this.add(token);
        this.drawVerdict();
        break;
      case "finished":
        this.finish(this.tokens.at(-1)?.ends ? "stop" : "length");
    }
  }

  /** @param {Token} token */
  add(token) {
    const place = this.tokens.length;
    this.tokens.push(token);
    const { picks, off, off_from } = this.settings;
    addToken(token, picks.has(place), off.length > 0 && place === off_from);
    if (place === this.selected) this.select(place);
  }

  drawVerdict() {
    const verdict = judge(this.reading, this.settings, this.tokens, !this.isWriting);
    showVerdict(verdict, this.reading.facts, this.settings, this.tokens);
    return verdict;
  }

  /** @param {keyof typeof ENDINGS} reason */
  finish(reason) {
    this.worker.postMessage(null);
    this.setWriting(false);
    const written = this.tokens.filter((token) => !token.ends);
    const status = `${count(written.length, "token")}: ${ENDINGS[reason]}.`;
    byId("status").textContent = status;
    if (this.tokens.length > 0) {
      const { title, detail } = this.drawVerdict();
      byId("announcement").textContent = `${status} ${title}. ${detail}`;
    } else {
      for (const id of ["verdict", "step"]) byId(id).hidden = true;
    }
    byId("generation").dataset.finishReason = reason;
  }

  /** @param {boolean} isWriting */
  setWriting(isWriting) {
    this.isWriting = isWriting;
    // A button that is disabled loses the keyboard's focus, so pass that on first.
    if (!isWriting && document.activeElement === byId("stop"))
      byId("passage").focus({ preventScroll: true });
    control("stop").disabled = !isWriting;
    byId("generation").removeAttribute("data-finish-reason");
  }

  /** @param {string} reason */
  fail(reason) {
    this.hasFailed = true;
    byId("loading").textContent = "";
    byId("error").textContent =
      `The model could not start (${reason}). Check your connection, and reload the page.`;
    this.finish("error");
  }
}

/** @param {string} name Of a JSON file that the site's build wrote. */
async function loadData(name) {
  const response = await fetch(new URL(`../data/${name}`, import.meta.url));
  if (!response.ok) throw new Error(`${name}: status ${response.status}`);
  return response.json();
}

/**
 * @param {string} prompt
 * @param {number} tokens
 * @param {number} context
 */
function promptNote(prompt, tokens, context) {
  if (tokens > context)
    return `The prompt has ${count(tokens, "token")}. The model sees only the last ${context}.`;
  if (prompt.endsWith(" ")) {
    return "The prompt ends in a space. A token carries its space in front, so remove it, or expect broken words.";
  }
  return "";
}
