"""What a sample shows of a whole corpus: its languages, its boilerplate and the length of its texts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints, sum_rows
from textkin.engine.protocol import Dataset, Engine
from textkin.options import as_list
from textkin.stages.config import TextConfig
from textkin.stages.context import Runtime
from textkin.stages.read.corpus import Corpus
from textkin.stages.read.labels import Labels
from textkin.stages.shuffles import are_lowest
from textkin.text.analyzer import NO_TERM, STEPS, WORD_STEPS, Analyzer
from textkin.text.boilerplate.stripping import NO_BOILERPLATE, Boilerplate
from textkin.text.dictionary import parse_dictionary, parse_stop_words
from textkin.text.languages import (
    BUILT_IN,
    detect_languages,
    language_shares,
    stop_words_of,
    survey_languages,
)
from textkin.text.negation import built_in_negators
from textkin.text.tokens import Tokens
from textkin.vectors.boilerplate_search import Passage, find_boilerplate

# What the terms are for: `words` as people would list them, `features` to learn from, or `meaning` in full.
type Purpose = Literal["words", "features", "meaning"]

_MOST_DOCUMENTS, _MOST_TOKENS = 20_000, 400_000
# Of a longer text the sample has only this many tokens from each end, which is where boilerplate is.
_ENDS = 400
_SHORT_TEXT = 50  # tokens
_SHOWN_PASSAGES = 3


class WordLists(NamedTuple):
    """What the files of the two options hold."""

    user_dict: tuple[str, ...] = ()
    stop_words: tuple[str, ...] = ()

    @classmethod
    def parse(cls, user_dict: str, stop_words: str) -> Self:
        return cls(parse_dictionary(user_dict), parse_stop_words(stop_words))


@dataclass(frozen=True)
class Survey:
    config: TextConfig
    word_lists: WordLists
    languages: tuple[str, ...]  # the usual one first
    boilerplate: Boilerplate
    passages: list[Passage]
    short_share: float  # of the documents: those that are short, and in the language that most such are in
    has_words: bool
    language_shares: dict[str, float]  # of the documents

    def analyzer(self, purpose: Purpose) -> Analyzer:
        languages, is_raw = list(dict.fromkeys([*self.languages, *BUILT_IN])), self.config.pretokenized
        no_built_in = is_raw or "none" in map(str.lower, as_list(self.config.stop_words))
        is_plain = is_raw or purpose == "words"
        return Analyzer(
            stop_words={} if no_built_in else stop_words_of(languages),
            language=languages[0],
            detect_language=self.config.language == "auto" and not is_raw,
            user_stop_words=self.word_lists.stop_words,
            dictionary=self.word_lists.user_dict,
            pretokenized=is_raw,
            steps=WORD_STEPS if is_plain else STEPS,
            negators={} if is_plain else {language: built_in_negators(language) for language in languages},
            short_text=_SHORT_TEXT if purpose == "meaning" and not no_built_in else 0,
        )

    def describe(self, quote: bool) -> list[str]:
        """A note on the boilerplate, if there is any."""
        if not self.passages:
            return []
        passages = sorted(self.passages, key=lambda passage: -passage.share)
        if not quote:
            return [f"Set aside boilerplate, the commonest in {_percent(passages[0].share)} of the texts."]
        common = [each for each in passages[:_SHOWN_PASSAGES] if each.share * 10 >= passages[0].share]
        shown = [f'"{opening}" (in {_percent(share)} of the texts)' for opening, share in common]
        others = ["and rarer passages"] * (len(common) < len(passages))
        return [f"Set aside as boilerplate: {', '.join(shown + others)}."]


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def survey_corpus(
    runtime: Runtime,
    corpus: Corpus,
    batches: Dataset[tuple[Ints, pa.Table, Tokens]],
    config: TextConfig,
    word_lists: WordLists,
    labels: Labels | None,
) -> Survey:
    if config.pretokenized:
        return Survey(config, word_lists, BUILT_IN, NO_BOILERPLATE, [], 0, True, {})
    with runtime.stage("survey"):
        metadata, sample = _draw_sample(runtime.engine, corpus, batches)
        named = "en" if config.language == "zh" else config.language
        languages = survey_languages(sample) if named == "auto" else [named]
        stop_words = stop_words_of([*languages, *BUILT_IN])
        analyzer = Analyzer(stop_words, languages[0], named == "auto", dictionary=word_lists.user_dict)
        boilerplate, passages = find_boilerplate(
            sample, analyzer, None if labels is None else labels.codes(metadata)
        )
        sample = boilerplate.strip(sample)
        if boilerplate.layers and named == "auto":  # a footer may be in another language than its texts
            languages = survey_languages(sample)
        short = sample.take(np.flatnonzero(np.diff(sample.offsets) <= _SHORT_TEXT))
        in_chinese = np.asarray(pc.match_substring_regex(short.spellings, r"\p{Han}"))[short.codes]
        is_chinese = sum_rows(in_chinese, short.offsets) > 0
        others = np.bincount(detect_languages(short, stop_words, languages[0])[~is_chinese])
        share = float(max(is_chinese.sum(), others.max(initial=0)) / len(sample))
        has_words = len(short) < len(sample) or bool((analyzer(short).codes != NO_TERM).any())
        shares = language_shares(sample, stop_words, languages[0])
    return Survey(config, word_lists, tuple(languages), boilerplate, passages, share, has_words, shares)


def lowest_hashes(corpus: Corpus, count: int) -> Ints:
    """The ordinals of the distinct texts with the lowest hashes, in that order.

    This sample changes little as a corpus grows.
    """
    share = 8 * count / len(corpus)  # enough as a rule, even if most are copies

    def lowest(ordinals: Ints, hashes: Ints) -> tuple[Ints, Ints]:
        rows = np.flatnonzero(are_lowest(hashes, share) | (hashes == hashes.min()))
        distinct, firsts = (each[:count] for each in np.unique(hashes[rows], return_index=True))
        return ordinals[rows[firsts]], distinct

    parts = corpus.batches.map(lambda batch: lowest(batch.ordinals, batch.metadata["hash"].to_numpy()))
    return lowest(*map(np.concatenate, zip(*parts.collect(), strict=True)))[0]


def _draw_sample(
    engine: Engine, corpus: Corpus, batches: Dataset[tuple[Ints, pa.Table, Tokens]]
) -> tuple[pa.Table, Tokens]:
    shared = engine.broadcast(pa.array(lowest_hashes(corpus, _MOST_DOCUMENTS)))

    def draw(batch: tuple[Ints, pa.Table, Tokens]) -> Iterator[tuple[Ints, pa.Table, Tokens]]:
        ordinals, metadata, tokens = batch
        ranks = pc.index_in(ordinals, shared.value).fill_null(-1).to_numpy()
        if len(rows := _within_budget(ranks, tokens)):
            yield ranks[rows], metadata.select(["label"]).take(rows), tokens.take(rows).ends(_ENDS)

    found, labels, parts = zip(*batches.flat_map(draw).collect(), strict=True)
    tokens = Tokens.concatenate(parts)
    rows = _within_budget(np.concatenate(found), tokens)
    return pa.concat_tables(labels).take(rows), tokens.take(rows)


def _within_budget(ranks: Ints, tokens: Tokens) -> Ints:
    """The rows that have a rank, in its order, for as long as there is room."""
    rows = np.flatnonzero(ranks >= 0)
    rows = rows[np.argsort(ranks[rows])]
    return rows[np.cumsum(np.diff(tokens.offsets)[rows].clip(max=2 * _ENDS)) <= _MOST_TOKENS]
