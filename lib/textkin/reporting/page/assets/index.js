"use strict";

/* The inverted index that search_index.py packs. A word is known by its number, and the commonest come first. */
class WordIndex {
  // Enough to get from a form that no text has to one that some text has. The index knows the rest of its family.
  static ENDINGS = ["", "s", "e", "es", "x", "ed", "ing", "y", "ies", "ied", "er", "ee", "ees", "ent", "ait", "aient", "ez", "ons", "al", "aux"];
  static LONGEST_CHINESE = 12;

  static async unpack(packed) {
    const inflate = async (name) => {
      const deflated = atob(packed[name]);
      const bytes = new Uint8Array(deflated.length);
      for (let at = 0; at < bytes.length; at++) bytes[at] = deflated.charCodeAt(at);
      return new Uint8Array(await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer());
    };
    const [words, heads, frequencies, gaps, counts] = await Promise.all(["words", "heads", "frequencies", "gaps", "counts"].map(inflate));
    const numbers = (planes, width) => {
      const values = new Uint32Array(planes.length / width);
      for (let plane = 0; plane < width; plane++) {
        for (let at = 0; at < values.length; at++) values[at] |= planes[plane * values.length + at] << (8 * plane);
      }
      return values;
    };
    return new WordIndex(new TextDecoder().decode(words), numbers(heads, 3), numbers(frequencies, 2), numbers(gaps, 2), counts);
  }

  constructor(spellings = "", heads = [], frequencies = [], rows = [], counts = []) {
    Object.assign(this, { frequencies, rows, counts, spellings: spellings.split("\n"), keys: fold(spellings).split("\n") });
    this.families = heads.map((head, word) => (head ? head - 1 : word));
    this.starts = new Uint32Array(frequencies.length + 1);
    this.lengths = new Float32Array(data.ids.length);
    this.numbers = new Map();
    frequencies.forEach((frequency, word) => {
      this.starts[word + 1] = this.starts[word] + frequency;
      for (let at = this.starts[word], row = 0; at < this.starts[word + 1]; at++) this.lengths[(rows[at] = row += rows[at])] += counts[at];
      // A phrase of the user's dictionary, a code such as x-900, or a word left with its comma, is also found by its parts.
      const key = this.keys[word];
      for (const name of /[^\p{L}\p{N}\p{M}'+#&]/u.test(key) && !/^[\d.,]+$/.test(key) ? new Set([key, ...(key.match(WORDS) ?? [])]) : [key]) {
        this.numbers.get(name)?.push(word) ?? this.numbers.set(name, [word]);
      }
    });
    this.meanLength = this.lengths.reduce((sum, length) => sum + length, 0) / data.ids.length || 1;
  }

  spelled(key) {
    return this.numbers.get(key) ?? [];
  }

  where(test) {
    const words = [];
    for (let word = 0; word < this.frequencies.length; word++) if (test(this.keys[word], word)) words.push(word);
    return words;
  }

  /* The words that have this one's stem. */
  family(key) {
    const { ENDINGS } = WordIndex;
    const stems = ENDINGS.filter((ending) => ending && key.endsWith(ending) && key.length >= ending.length + 3).map((ending) => key.slice(0, -ending.length));
    const guesses = [key, `${key}s`, ...stems.flatMap((stem) => [stem, stem.replace(/(.)\1$/, "$1")]).flatMap((stem) => ENDINGS.map((ending) => stem + ending))];
    const known = /^\p{L}{3,}$/u.test(key) ? guesses.find((guess) => this.numbers.has(guess)) : key;
    const families = new Set(this.spelled(known).filter((word) => this.keys[word] === known).map((word) => this.families[word]));
    return this.where((_, word) => families.has(this.families[word]));
  }

  /* The likeliest words of a run of Chinese, by how many documents have each. */
  segment(run) {
    const characters = [...run];
    if (!HAN.test(run) || characters.length <= 2 || this.numbers.has(run)) return [run];
    const best = [{ cost: 0, words: [] }];
    for (let end = 1; end <= characters.length; end++) {
      for (let start = Math.max(0, end - WordIndex.LONGEST_CHINESE); start < end; start++) {
        const word = characters.slice(start, end).join("");
        const frequency = this.frequencies[this.spelled(word)[0]] ?? (end - start === 1 ? 0.5 : 0);
        const cost = best[start].cost + Math.log((this.rows.length + 1) / frequency);
        if (cost < (best[end]?.cost ?? Infinity)) best[end] = { cost, words: [...best[start].words, word] };
      }
    }
    return best.at(-1).words;
  }

  /* How often each document has any of these words. */
  tally(words) {
    const uses = new Float32Array(data.ids.length);
    for (const word of words) {
      for (let at = this.starts[word]; at < this.starts[word + 1]; at++) uses[this.rows[at]] += this.counts[at];
    }
    return uses;
  }
}
