"""Finding the keywords and the phrases of groups of documents."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from operator import add
from typing import Self

import numpy as np
from scipy import sparse

from textkin.arrays import Bools, group_rows, row_numbers
from textkin.clustering.algebra import reciprocal, scaled
from textkin.clustering.keywords import Keywords, Shortlist, sample_members, take_turns
from textkin.clustering.names import Words, choose_names, distinct_name, name_key
from textkin.clustering.phrases import Phrases
from textkin.clustering.spelling import Spellings, as_written, count_spellings
from textkin.commands.cluster.sample_texts import SampleTexts
from textkin.engine.protocol import Dataset, Engine
from textkin.stages.stored_tokens import StoredTokens
from textkin.text.tokens import Tokens

# A text's opening says what it is about. Where very many texts are sampled, less of each is read.
_OPENING_TOKENS, _FEWEST_TOKENS, MOST_TOKENS = 300, 30, 1_000_000


@dataclass(frozen=True)
class Wording:
    keywords: list[list[str]]
    phrases: Phrases
    engine: Engine
    sampled: sparse.csr_array  # groups x rows
    openings: Dataset[StoredTokens]  # of those rows

    @classmethod
    def of(cls, texts: SampleTexts, members: sparse.csr_array) -> Self:
        """`members` is groups x rows."""
        sampled, found = sample_members(members), find_keywords(texts, members)
        rows, places = np.unique(sampled.indices, return_inverse=True)
        length = int(np.clip(MOST_TOKENS // max(sampled.nnz, 1), _FEWEST_TOKENS, _OPENING_TOKENS))
        whole = texts.tokens(rows if len(rows) else np.zeros(1, np.int64))  # no tokens still need their types
        openings = whole.map(lambda batch: batch._replace(tokens=batch.tokens.openings(length))).persist()
        tokens = Tokens.concatenate(openings.map(lambda batch: batch.tokens).collect()).take(places)
        phrases = Phrases(tokens, row_numbers(sampled.indptr), found.weights, texts.vectorizer)
        return cls(found.words, phrases, texts.engine, sampled, openings)

    def names(
        self,
        numbers: Iterable[int],
        earlier: Mapping[int, str] = {},
        taken: Collection[str] = (),
        given: Mapping[int, str] = {},
    ) -> list[str]:
        """For groups with these numbers. Each has its `given` name, or its `earlier` one while that fits."""
        numbers, taken = list(numbers), [*taken, *given.values()]
        names, chosen = choose_names(
            lambda place: iter(()) if numbers[place] in given else self.phrases.of(place),
            len(numbers),
            {place: earlier[number] for place, number in enumerate(numbers) if number in earlier},
            taken,
        )
        names |= self._spell(chosen)
        used = set(map(name_key, [*taken, *names.values()]))
        return [
            given.get(number)
            or names.get(place)
            or distinct_name(words[0] if words else f"cluster {number}", number, used)
            for place, (words, number) in enumerate(zip(self.keywords, numbers, strict=True))
        ]

    def _spell(self, phrases: Mapping[int, Words]) -> dict[int, str]:
        """The tasks look at the excerpts, so that no text comes to the driver."""
        shared = self.engine.broadcast((phrases, self.sampled.T.tocsr()))

        def count(batch: StoredTokens) -> list[tuple[int, Spellings]]:
            phrases, groups_of = shared.value
            members, excerpts = groups_of[batch.ordinals].tocoo(), batch.excerpts.to_pylist()
            return [
                (group, count_spellings(phrases[group], [excerpts[row] for row in members.row[cells]]))
                for group, cells in group_rows(members.col)
                if group in phrases
            ]

        totals: dict[int, Spellings] = {group: Counter() for group in phrases}
        for group, spellings in chain.from_iterable(self.openings.map(count).collect()):
            totals[group].update(spellings)
        return {group: as_written(words, totals[group]) for group, words in phrases.items()}


def find_keywords(texts: SampleTexts, members: sparse.csr_array) -> Keywords:
    """Where a topic spans languages, they take turns. Each is compared with the rest of its own language."""
    if not texts.spanned_languages:
        return _keywords_among(texts, members, np.ones(len(texts.ordinals), bool))
    languages = texts.languages(np.arange(len(texts.ordinals)))
    masks = [languages == name for name in texts.spanned_languages]
    lists, weights = zip(*(_keywords_among(texts, members, mask) for mask in masks), strict=True)
    sizes = members.sign() @ np.column_stack(masks)
    shares = sizes * reciprocal(sizes.max(axis=1, keepdims=True))
    return Keywords(
        list(map(take_turns, zip(*lists, strict=True), sizes, strict=True)),
        reduce(add, map(scaled, weights, shares.T, strict=True)),
    )


def _keywords_among(texts: SampleTexts, members: sparse.csr_array, chosen: Bools) -> Keywords:
    members = sparse.csr_array(members * chosen)
    members.eliminate_zeros()
    sums = texts.sum_vectors(sparse.vstack([members, sparse.csr_array(chosen[None])], "csr"))
    shortlist = Shortlist.draw(members, sums, texts.vectorizer.vocabulary.table)
    if not len(rows := np.flatnonzero(np.diff(shortlist.sampled.indptr))):
        return Keywords([[] for _ in range(members.shape[0])], shortlist.scores)
    shared = texts.engine.broadcast(shortlist)
    uses = texts.tokens(rows).map(lambda batch: shared.value.find_uses(batch.ordinals, batch.tokens))
    return shortlist.keywords(uses.collect())
