// derail/model/decoder.py, in the same order, for one row and one new token at a time.
// Shapes: S tokens seen so far, D width, H heads, K = D / H, V vocabulary.
// A vector (D) holds its heads side by side: head h has the numbers from h * K to (h + 1) * K.

import { add, addWeighted, asRows, dot, gelu, layerNorm, softmax, times } from "./maths.js";

/** @import { Weights } from "./weights.js" */

/**
 * @typedef {object} DecoderConfig
 * @property {number} vocab_size
 * @property {number} context_length
 * @property {number} layers
 * @property {number} heads
 * @property {number} width
 */

/** @typedef {[layer: number, head: number]} Head */
/** @typedef {{cos: number[], sin: number[]}} Rotation For one position, each (K / 2). */

const ROTATION_BASE = 1000; // the slowest pair that turns is about so many times slower than the fastest

/**
 * softmax(qKᵀ / √K) for each head: how much the new token looks at each token so far, (H, S).
 * There is no mask, since no later token exists yet.
 * @param {Float32Array} q (D)
 * @param {Float32Array[]} keys (S, D)
 * @param {number} K
 */
function attentionWeights(q, keys, K) {
  const weights = [];
  const scores = new Float32Array(keys.length);
  for (let head = 0; head < q.length; head += K) {
    for (let s = 0; s < keys.length; s++)
      scores[s] = dot(q, keys[s], head, head + K) / Math.sqrt(K);
    weights.push(softmax(scores));
  }
  return weights;
}

/**
 * (K / 2): how far each pair of a head's numbers is turned at this position.
 * @param {DecoderConfig} config
 * @param {number} position
 */
function rotationAngles(config, position) {
  const pairs = config.width / config.heads / 2;
  return Array.from({ length: pairs }, (_, pair) => {
    const speed = ROTATION_BASE ** -((2 * pair) / (pairs - 1));
    return pair < pairs / 2 ? position * speed : 0; // half do not turn, and match on content alone
  });
}

/**
 * Turn each pair (a, b) as a point in the plane (Su et al. 2021).
 * @param {Float32Array} x (D)
 * @param {Rotation} rotation
 */
function rotate(x, { cos, sin }) {
  const pairs = cos.length;
  const turned = new Float32Array(x.length);
  for (let head = 0; head < x.length; head += 2 * pairs) {
    for (let i = 0; i < pairs; i++) {
      const a = x[head + i]; // number i is paired with number i + K / 2
      const b = x[head + i + pairs];
      turned[head + i] = a * cos[i] - b * sin[i];
      turned[head + i + pairs] = a * sin[i] + b * cos[i];
    }
  }
  return turned;
}

/**
 * The layer x W + b that has this name.
 * @param {Weights} weights
 * @param {string} name
 * @returns {(x: Float32Array) => Float32Array}
 */
function linear(weights, name) {
  const bias = weights[`${name}.bias`];
  const weight = asRows(weights[`${name}.weight`], bias.length);
  return (x) => add(times(x, weight), bias);
}

/**
 * The layer norm that has this name.
 * @param {Weights} weights
 * @param {string} name
 * @returns {(x: Float32Array) => Float32Array}
 */
function norm(weights, name) {
  return (x) => layerNorm(x, weights[`${name}.weight`], weights[`${name}.bias`]);
}

class Attention {
  /**
   * @param {DecoderConfig} config
   * @param {Weights} weights
   * @param {string} name
   */
  constructor(config, weights, name) {
    this.K = config.width / config.heads;
    this.qkv = linear(weights, `${name}.qkv`);
    this.out = linear(weights, `${name}.out`);
    this.share = weights[`${name}.smear`].map((x) => 1 / (1 + Math.exp(-x))); // sigmoid, (H)
    // The cache, each (S, D).
    this.keys = /** @type {Float32Array[]} */ ([]);
    this.values = /** @type {Float32Array[]} */ ([]);
    this.plainKeys = /** @type {Float32Array[]} */ ([]); // before blending and turning
    this.weights = /** @type {Float32Array[]} */ ([]); // where the newest token looked, (H, S)
    this.off = /** @type {number[]} */ ([]); // heads whose output is zero
  }

  /**
   * @param {Float32Array} x (D)
   * @param {Rotation} rotation
   */
  forward(x, rotation) {
    const { q, k, v } = this.project(x, rotation);
    this.keys.push(k);
    this.values.push(v);
    this.weights = attentionWeights(q, this.keys, this.K);
    const y = new Float32Array(q.length); // each head's weighted mean of the values
    this.weights.forEach((weights, head) => {
      if (!this.off.includes(head))
        addWeighted(y, weights, this.values, head * this.K, (head + 1) * this.K);
    });
    return this.out(y);
  }

  /**
   * The query, key and value of the new token, each (D).
   * @param {Float32Array} x (D)
   * @param {Rotation} rotation
   */
  project(x, rotation) {
    const D = x.length;
    const qkv = this.qkv(x);
    const [q, k, v] = [qkv.subarray(0, D), qkv.subarray(D, 2 * D), qkv.subarray(2 * D)];
    // Each head blends a token's key with that of the token before it. The very first has zeros.
    const previous = this.plainKeys.at(-1) ?? new Float32Array(D);
    this.plainKeys.push(k);
    const blended = k.map(
      (own, i) => own + this.share[Math.floor(i / this.K)] * (previous[i] - own),
    );
    return { q: rotate(q, rotation), k: rotate(blended, rotation), v };
  }

  /** @param {number} count So many tokens stay in the cache. */
  keepFirst(count) {
    for (const cached of [this.keys, this.values, this.plainKeys]) cached.length = count;
  }
}

class Block {
  /**
   * @param {DecoderConfig} config
   * @param {Weights} weights
   * @param {string} name
   */
  constructor(config, weights, name) {
    this.attentionNorm = norm(weights, `${name}.attention_norm`);
    this.attention = new Attention(config, weights, `${name}.attention`);
    this.mlpNorm = norm(weights, `${name}.mlp_norm`);
    this.up = linear(weights, `${name}.up`);
    this.down = linear(weights, `${name}.down`);
  }

  /**
   * @param {Float32Array} x (D)
   * @param {Rotation} rotation
   */
  forward(x, rotation) {
    x = add(x, this.attention.forward(this.attentionNorm(x), rotation)); // tokens read one another
    return add(x, this.down(this.up(this.mlpNorm(x)).map(gelu))); // each works on its own
  }
}

export class Decoder {
  /**
   * @param {DecoderConfig} config
   * @param {Weights} weights
   */
  constructor(config, weights) {
    this.config = config;
    // One (D, V) matrix turns tokens into vectors, and vectors back into scores for tokens.
    this.tokens = asRows(weights.tokens, config.vocab_size);
    this.blocks = Array.from(
      { length: config.layers },
      (_, layer) => new Block(config, weights, `blocks.${layer}`),
    );
    this.norm = norm(weights, "norm");
    this.cachedIds = /** @type {number[]} */ ([]);
    this.off = /** @type {Head[]} */ ([]);
  }

  /**
   * A score for every token that could come after these: logits, (V).
   * An opening that they share with the last call's ids is not read again.
   * @param {number[]} ids From 1 to `context_length` of them.
   * @param {Head[]} off Heads whose output is zero, as in `switched_off` in experiments/heads.py.
   */
  forward(ids, off = []) {
    if (String(off) !== String(this.off)) this.switchOff(off);
    const last = ids.length - 1;
    let shared = 0;
    while (shared < last && ids[shared] === this.cachedIds[shared]) shared++;
    for (const block of this.blocks) block.attention.keepFirst(shared);
    this.cachedIds = [...ids];

    for (let position = shared; position < last; position++) this.hidden(ids[position], position);
    return times(this.hidden(ids[last], last), this.tokens);
  }

  /** @param {Head[]} off */
  switchOff(off) {
    this.off = off;
    this.cachedIds = []; // the cache was made with other heads, so the text is read again
    this.blocks.forEach(({ attention }, own) => {
      attention.off = off.filter(([layer]) => layer === own).map(([, head]) => head);
    });
  }

  /** Where the last token that was read looked, (layers, H, S). */
  get attention() {
    return this.blocks.map((block) => block.attention.weights);
  }

  /**
   * Read one token, after whatever the cache holds. Returns (D).
   * @param {number} id
   * @param {number} position
   */
  hidden(id, position) {
    let x = Float32Array.from(this.tokens, (row) => row[id]); // the token's vector is its column
    const angles = rotationAngles(this.config, position);
    const rotation = { cos: angles.map(Math.cos), sin: angles.map(Math.sin) };
    for (const block of this.blocks) x = block.forward(x, rotation);
    return this.norm(x);
  }
}
