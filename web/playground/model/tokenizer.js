// Byte-level BPE, as the `tokenizers` package runs it on the model's tokenizer.json.

/**
 * @typedef {object} TokenizerFile
 * @property {{content: string}[]} added_tokens
 * @property {{vocab: Record<string, number>, merges: [string, string][]}} model
 */

// GPT-2's rule for cutting a text into words. JavaScript's own \s differs from the library's at
// U+0085 and U+FEFF, so the Unicode property is named.
const WORD =
  /'(?:s|t|re|ve|m|ll|d)| ?\p{L}+| ?\p{N}+| ?[^\p{White_Space}\p{L}\p{N}]+|\p{White_Space}+(?!\P{White_Space})|\p{White_Space}+/gu;

/** The file spells each byte as a visible character. Those that have none get one from 256 on. */
function byteCharacters() {
  let spare = 256;
  return Array.from({ length: 256 }, (_, byte) => {
    const visible = (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
    return String.fromCharCode(visible ? byte : spare++);
  });
}

const CHARACTER_OF_BYTE = byteCharacters();

export class Tokenizer {
  /** @param {TokenizerFile} file */
  constructor(file) {
    this.idOf = new Map(Object.entries(file.model.vocab));
    this.rankOf = new Map(
      file.model.merges.map(([left, right], rank) => [`${left} ${right}`, rank]),
    );
    const special = file.added_tokens.map((token) => token.content.replace(/\W/g, "\\$&"));
    this.special = new RegExp(`(${special.join("|")})`);
    this.endId = file.model.vocab["<|endoftext|>"];
    /** @type {Uint8Array[]} Each token's bytes, by its id. */
    this.bytes = [];
    for (const [token, id] of this.idOf) {
      this.bytes[id] = Uint8Array.from(token, (character) => CHARACTER_OF_BYTE.indexOf(character));
    }
  }

  /**
   * The text's token ids. A special token that is typed out, such as <|user|>, is that one token.
   * @param {string} text
   */
  encode(text) {
    const tokens = text.split(this.special).flatMap((part, place) => {
      const isSpecial = place % 2 === 1; // split puts what it matched between the other parts
      return isSpecial ? [part] : (part.match(WORD) ?? []).flatMap((word) => this.merge(word));
    });
    return tokens.map((token) => /** @type {number} */ (this.idOf.get(token)));
  }

  /**
   * Each token's text. A character of several tokens is in the text of the last of them.
   * @param {number[]} ids
   */
  texts(ids) {
    const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });
    return ids.map((id) => utf8.decode(this.bytes[id], { stream: true }));
  }

  /**
   * Start from a word's bytes, and keep joining the pair that was learned earliest.
   * @param {string} word Half of a surrogate pair in it becomes U+FFFD, as in the library.
   */
  merge(word) {
    let pieces = Array.from(new TextEncoder().encode(word), (byte) => CHARACTER_OF_BYTE[byte]);
    while (pieces.length > 1) {
      const ranks = pieces
        .slice(1)
        .map((right, i) => this.rankOf.get(`${pieces[i]} ${right}`) ?? Infinity);
      const earliest = ranks.reduce((a, b) => Math.min(a, b));
      if (earliest === Infinity) break;
      const joined = [];
      for (let i = 0; i < pieces.length; ) {
        const isPair = ranks[i] === earliest;
        joined.push(isPair ? pieces[i] + pieces[i + 1] : pieces[i]);
        i += isPair ? 2 : 1;
      }
      pieces = joined;
    }
    return pieces;
  }
}
