"""The measures of a corpus that decide a job's memory, taken without tokenising it."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import NamedTuple, Self

SAMPLE_BYTES = 2**18
SAMPLED_CHARACTERS = 8_000  # of each text
# Two Chinese characters stand for a word, which spares loading the dictionary.
_HAN = "\u3400-\u9fff"
_WORD = re.compile(rf"[{_HAN}]{{1,2}}|[^\W{_HAN}]+")
# Such pairs are more varied than real words.
_WORDS_PER_HAN_PAIR = 0.25
# In natural language, these shares of the different words and pairs come more than once.
_REPEATED_WORDS, _REPEATED_PAIRS = 0.5, 0.12


class Variety(NamedTuple):
    """How many different words, or pairs of words, a corpus has."""

    distinct: float = 0
    repeated: float = 0

    @classmethod
    def from_sample(cls, sample: Iterable[Hashable], scale: float, least_repeated: float) -> Self:
        """Of a text `scale` times as long, by Heaps' law. Its exponent is the share of those seen once."""
        if not (counts := Counter(sample)):
            return cls()
        exponent = sum(count == 1 for count in counts.values()) / len(counts)
        distinct = len(counts) * scale**exponent
        return cls(distinct, distinct * max(1 - exponent, least_repeated))

    def times(self, factor: float) -> Variety:
        return Variety(factor * self.distinct, factor * self.repeated)


_NONE = Variety()


@dataclass(frozen=True)
class CorpusSize:
    documents: int
    text_bytes: float
    words: float = 0
    entries: float = 0  # the sum of each document's distinct words
    vocabulary: Variety = _NONE
    word_pairs: Variety = _NONE
    han_share: float = 0  # of the words
    distinct_share: float = 1  # of the documents
    longest: float = 0  # text, in bytes
    id_bytes: float = 0
    kept_bytes: float = 0  # of the columns for the export
    width: int = 0  # of the embeddings
    classes: int = 2
    labelled_share: float = 1

    @classmethod
    def from_sample(cls, texts: Sequence[str], documents: int, text_bytes: float) -> Self:
        """Without a sample, of usual English texts."""
        if not (sampled := sum(len(text.encode()) for text in texts)):
            count = text_bytes / 6
            vocabulary = Variety(1, _REPEATED_WORDS).times(10 * count**0.6)
            pairs = Variety(1, _REPEATED_PAIRS).times(count**0.92)
            return cls(documents, text_bytes, count, 0.7 * count, vocabulary, pairs)
        scale = text_bytes / sampled
        split = [_WORD.findall(text.lower()) for text in texts]
        words = list(chain.from_iterable(split))
        han_share = sum(_HAN[0] <= word <= _HAN[-1] for word in words) / max(len(words), 1)
        variety = 1 - han_share * (1 - _WORDS_PER_HAN_PAIR)
        return cls(
            documents,
            text_bytes,
            words=scale * len(words),
            entries=scale * sum(len(set(each)) for each in split),
            vocabulary=Variety.from_sample(words, scale, _REPEATED_WORDS).times(variety),
            word_pairs=Variety.from_sample(chain.from_iterable(map(pairwise, split)), scale, _REPEATED_PAIRS),
            han_share=han_share,
        )

    @classmethod
    def total(cls, parts: Sequence[CorpusSize]) -> Self:
        """Of what can be measured without a sample."""
        documents = sum(part.documents for part in parts)
        return cls(
            documents,
            sum(part.text_bytes for part in parts),
            longest=max(part.longest for part in parts),
            id_bytes=sum(part.id_bytes for part in parts),
            kept_bytes=sum(part.kept_bytes for part in parts),
            width=max(part.width for part in parts),
            classes=max(2, *(part.classes for part in parts)),
            labelled_share=sum(part.labelled_share * part.documents for part in parts) / documents,
        )

    def with_sample(self, texts: Sequence[str]) -> Self:
        """With the words that these texts suggest."""
        found = self.from_sample(texts, self.documents, self.text_bytes)
        return replace(
            self,
            words=found.words,
            entries=found.entries,
            vocabulary=found.vocabulary,
            word_pairs=found.word_pairs,
            han_share=found.han_share,
        )
