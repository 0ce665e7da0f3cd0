"use strict";

/* What counts as the same word, and where words are in a text. */
const HAN = /\p{sc=Han}/u;
// These scripts put no spaces between words, so a word of theirs is found inside any longer one.
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}ー]`;
const IN_WORD = String.raw`(?:(?!${UNSPACED})[\p{L}\p{N}\p{M}])`;
const IS_UNSPACED = new RegExp(`^${UNSPACED}+$`, "u");
const WORDS = new RegExp(`${UNSPACED}+|${IN_WORD}+`, "gu");
const RESPELLED = new Map([
  ...Object.entries({ "’": "'", "‘": "'", "ʼ": "'", œ: "oe", æ: "ae", ß: "ss", ς: "σ" }),
  ...Object.entries(data.index?.simplified ?? {}).flatMap(([simple, forms]) => [...forms].map((form) => [form, simple])),
]);
const RESPELLABLE = new RegExp(`[${[...RESPELLED.keys()].join("")}]`, "gu");

/* Case, accents, character width and traditional characters make no difference to a search. */
function fold(text) {
  const plain = text.normalize("NFKD").replace(/[\u0300-\u036f\u00ad]/g, "").normalize("NFC").toLowerCase();
  return plain.replace(RESPELLABLE, (character) => RESPELLED.get(character));
}

function escaped(text) {
  return text.replace(/[\\^$.*+?()[\]{}|\/]/g, "\\$&");
}

/* The source of a pattern for these folded words, one after the other, and not inside longer ones. */
function wholly(...words) {
  const isLetter = (character) => new RegExp(IN_WORD, "u").test(character);
  const before = isLetter([...words[0]][0]) ? `(?<!${IN_WORD})` : "";
  const after = isLetter([...words.at(-1)].at(-1)) ? `(?!${IN_WORD}|'t\\b|\\+\\+)` : "";
  return before + words.map(escaped).join(String.raw`[^\p{L}\p{N}]*`) + after;
}

function anyOf(sources, flags = "") {
  return new RegExp(sources.join("|") || "(?!)", `u${flags}`);
}

/* The text with what a global pattern finds in it marked, starting shortly before the first. */
function highlighted(text, pattern) {
  if (!pattern) return [text];
  const characters = [...text];
  const folded = characters.map(fold);
  const owners = folded.flatMap((part, place) => Array(part.length).fill(place));
  const marks = characters.map(() => false);
  for (const { index, 0: found } of folded.join("").matchAll(pattern)) {
    marks.fill(true, owners[index], owners[index + found.length - 1] + 1);
  }
  let start = 0;
  if (marks.indexOf(true) > (HAN.test(text) ? 40 : 80)) {
    start = marks.indexOf(true) - 20;
    start += characters.slice(start, start + 20).indexOf(" ") + 1;
  }
  const pieces = start ? ["…"] : [];
  for (let end = start + 1; end <= characters.length; end++) {
    if (marks[end] === marks[start]) continue;
    const piece = characters.slice(start, end).join("");
    pieces.push(marks[start] ? make("mark", {}, piece) : piece);
    start = end;
  }
  return pieces;
}
