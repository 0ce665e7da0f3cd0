"use strict";

/* From what was typed to ranked documents. A word is looked for in the index, and in the excerpts as they read. */
const QUOTED = /["“”„‟«»‹›「」『』《》〝〞〟]([^"“”„‟«»‹›「」『』《》〝〞〟]*)(?:["“”„‟«»‹›「」『』《》〝〞〟]|$)|(?<![\p{L}\p{N}])['‚`](.+?)['`](?![\p{L}\p{N}])/gu;
const ELIDED = /^(?:[cdjlmnst]|(?:jus|lors|puis|quoi)?qu)'|'(?:s|d|m|ll|re|ve)$/g;
const OTHER_FORM_WEIGHT = 0.3;
const [BM25_K, BM25_B] = [1.2, 0.75];
let foldedTexts = null;

class Search {
  constructor(query, index) {
    Object.assign(this, { index, typed: query.trim(), terms: [], phrases: [], splits: [] });
    const folded = fold(this.typed);
    const quoted = [...folded.matchAll(QUOTED)].map((match) => match[1] ?? match[2]);
    for (const phrase of quoted) {
      const keys = this.add(phrase, true);
      if (keys.length > 1) this.phrases.push(anyOf([wholly(...phrase.match(WORDS) ?? keys)]));
    }
    this.add(folded.replace(QUOTED, " "), false);
    const words = folded.match(WORDS);
    this.asTyped = anyOf(this.terms.length > 1 && words ? [wholly(...words)] : []);
    this.marks = anyOf(this.terms.flatMap((term) => term.sources), "g");
  }

  add(text, isQuoted) {
    const keys = text.split(/\s+/).filter(Boolean).flatMap((chunk) => this.keysOf(chunk));
    // A stray dash is no word, but an emoji may be what is wanted.
    const kept = keys.filter((key) => !/^\p{P}+$/u.test(key));
    this.terms.push(...kept.map((key) => this.term(key, isQuoted)));
    return kept;
  }

  /* The words of a chunk as the texts were cut: C++ and 3.14 are whole, and l'élection is élection. */
  keysOf(chunk) {
    const word = chunk.replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{N}\p{M}+#]+$/gu, "").replace(ELIDED, "");
    if (!word) return [chunk];
    if (this.index.numbers.has(word) || /^(?:[\d.,]+|[a-z]+(?:'[a-z]+|\+\+|#))$/.test(word)) return [word];
    return (word.match(WORDS) ?? []).flatMap((run) => {
      const words = this.index.frequencies.length ? this.index.segment(run) : [run];
      if (words.length > 1) this.splits.push(words);
      return words;
    });
  }

  term(key, isQuoted) {
    const { index } = this;
    const [exact, isInner] = [index.spelled(key), IS_UNSPACED.test(key)];
    const found = isInner ? index.where((other) => other.includes(key)) : isQuoted ? [] : index.family(key);
    const others = found.filter((word) => !exact.includes(word));
    const sources = [key, ...(isInner ? [] : others.map((word) => index.keys[word]))].map((form) => wholly(form));
    return { key, isInner, exact, others, sources, pattern: anyOf(sources) };
  }

  /* For short texts that no index covers, such as names. */
  matches(...texts) {
    const text = fold(texts.join("\n"));
    return this.terms.length > 0 && this.terms.every((term) => term.pattern.test(text)) && this.phrases.every((phrase) => phrase.test(text));
  }

  /* The documents that have every term. Those that read as typed come first, then those with the very words, by BM25. */
  documents() {
    // The last word of a cut excerpt may be only the start of one.
    foldedTexts ??= data.texts.map((text) => fold(text.replace(/[\p{sc=Latin}\p{N}]*…$/u, "")));
    const { index } = this;
    let hits = this.terms.length ? everyRow.map((row) => ({ row, score: 0, isExact: true })) : [];
    for (const { key, isInner, exact, others, sources } of this.terms) {
      const [uses, otherUses, pattern] = [index.tally(exact), index.tally(others), anyOf(sources.slice(0, 1))];
      for (const row of everyRow) {
        const isShown = !uses[row] && foldedTexts[row].includes(key) && pattern.test(foldedTexts[row]);
        if (isShown) (isInner && index.lengths[row] ? otherUses : uses)[row] ||= 1;
      }
      const frequency = everyRow.filter((row) => uses[row] + otherUses[row]).length;
      const rarity = Math.log(1 + (everyRow.length - frequency + 0.5) / (frequency + 0.5));
      hits = hits.filter(({ row }) => uses[row] + otherUses[row]);
      for (const hit of hits) {
        const count = uses[hit.row] + OTHER_FORM_WEIGHT * otherUses[hit.row];
        hit.score += (rarity * count) / (count + BM25_K * (1 - BM25_B + (BM25_B * index.lengths[hit.row]) / index.meanLength));
        hit.isExact &&= uses[hit.row] > 0;
      }
    }
    for (const hit of hits) {
      const text = foldedTexts[hit.row];
      hit.isInOrder = this.phrases.length ? this.phrases.every((phrase) => phrase.test(text)) : this.asTyped.test(text);
    }
    // The index has no word order, so only a text that is shown whole can be ruled out for lacking a phrase.
    if (this.phrases.length) hits = hits.filter((hit) => hit.isInOrder || data.texts[hit.row].endsWith("…"));
    return hits.sort((a, b) => b.isInOrder - a.isInOrder || b.isExact - a.isExact || b.score - a.score || a.row - b.row);
  }

  /* What a reader must know to trust the count. */
  caveats(hits) {
    if (!data.index) return [data.texts.some(Boolean) ? "Only the excerpts were searched." : "This page holds no texts, so only ids and keywords were searched."];
    const { cut, limit, unread } = data.index;
    const count = (test) => hits.filter(test).length;
    const [inOrder, exact] = [count((hit) => hit.isInOrder), count((hit) => hit.isExact)];
    const forms = this.terms.flatMap((term) => term.others.slice(0, Math.ceil(4 / this.terms.length))).map((word) => this.index.spellings[word]);
    const some = (count) => (count ? `${figure(count)} ${count === 1 ? "has" : "have"}` : "None has");
    const isPhrase = this.phrases.length > 0 || this.splits.length > 0;
    return [
      this.splits.length > 0 && `Searched as ${this.splits.map((words) => words.join(" + ")).join(", ")}.`,
      isPhrase && inOrder < hits.length && `${some(inOrder)} the phrase in the excerpt; the others have its words, perhaps apart.`,
      !isPhrase && exact < hits.length && forms.length > 0 && `${some(exact)} the word${this.terms.length > 1 ? "s" : ""} as typed; the others have forms such as ${forms.join(", ")}.`,
      cut > 0 && `In ${counted(cut, ["long text", "long texts"])}, only the first ${figure(limit)} words were searched.`,
      unread > 0 && `${counted(unread, ["text", "texts"])} could not be read, and so not searched.`,
    ].filter(Boolean);
  }

  /* Queries that finish a last word which no text has. */
  completions() {
    const last = this.terms.at(-1)?.key;
    const start = this.typed.replace(/[\p{L}\p{N}\p{M}]+$/u, "");
    if (!last || start === this.typed || this.index.numbers.has(last)) return [];
    return this.index.where((key) => key.startsWith(last)).slice(0, 8).map((word) => start + this.index.spellings[word]);
  }
}
