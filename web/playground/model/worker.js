// Runs the model on a thread of its own, so that the page never waits for it.

import { generate } from "./generation.js";
import { loadModel } from "./loading.js";
import { phraseCurve } from "./repeats.js";

/** @import { Settings, Token } from "./generation.js" */
/** @import { RepeatCurve } from "./repeats.js" */

/**
 * What the page asks for. Each order ends the one before it, and `null` only does that.
 * @typedef {object} Order
 * @property {number} run A number that comes back with each of its reports.
 * @property {Settings} settings
 * @property {number[]} known
 * @property {number} pause Milliseconds to wait after each token.
 */

/**
 * @typedef {{kind: "progress", bytes: number}
 *   | {kind: "ready", vocabulary: Uint8Array[]}
 *   | {kind: "failed", reason: string}
 *   | {kind: "prompt", run: number, texts: string[], length: number}
 *   | {kind: "curve", curve: RepeatCurve}
 *   | {kind: "no curve", reason: string}
 *   | {kind: "tokens", run: number, tokens: Token[]}
 *   | {kind: "finished", run: number}} Report
 */

const REPORT_EVERY = 100; // ms; to redraw the page for each token would cost more than the model does

/** @param {Report} report */
function send(report) {
  postMessage(report);
}

/** @type {Order | null} */
let newest = null;
const loading = loadModel((bytes) => send({ kind: "progress", bytes }));
loading.then((model) => send({ kind: "ready", vocabulary: model.tokenizer.bytes }), fail);

addEventListener(
  "message",
  (/** @type {MessageEvent<Order | {phrase: string} | null>} */ event) => {
    if (event.data && "phrase" in event.data) {
      measure(event.data.phrase);
    } else {
      newest = event.data;
      if (newest) write(newest).catch(fail);
    }
  },
);

/** @param {string} phrase */
async function measure(phrase) {
  try {
    send({ kind: "curve", curve: phraseCurve(await loading, phrase) });
  } catch (error) {
    send({ kind: "no curve", reason: /** @type {Error} */ (error).message });
  }
}

/** @param {unknown} error */
function fail(error) {
  send({ kind: "failed", reason: error instanceof Error ? error.message : String(error) });
}

/** @param {Order} order */
async function write(order) {
  const { run, settings, known, pause } = order;
  const model = await loading;
  await sleep(0); // a slider that is being dragged has sent newer orders already
  if (order !== newest) return;
  const ids = model.tokenizer.encode(settings.prompt);
  const texts = model.tokenizer.texts(ids).slice(-model.decoder.config.context_length);
  send({ kind: "prompt", run, texts, length: ids.length });
  let unsent = [];
  let nextReport = 0;
  for (const token of generate(model, settings, known)) {
    unsent.push(token);
    if (pause === 0 && performance.now() < nextReport) continue;
    send({ kind: "tokens", run, tokens: unsent });
    unsent = [];
    nextReport = performance.now() + REPORT_EVERY;
    await sleep(pause);
    if (order !== newest) return;
  }
  send({ kind: "tokens", run, tokens: unsent });
  send({ kind: "finished", run });
}

/** @param {number} milliseconds New orders arrive only while this thread sleeps. */
function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
