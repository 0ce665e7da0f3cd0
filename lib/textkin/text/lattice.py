"""jieba's segmentation, compiled: the likeliest path through the dictionary's words, then a hidden Markov
model over the characters that this leaves alone.

It reads jieba's own dictionary and model, and finds the same words. It is here because the libraries make a
Python string of every word, under the GIL, which takes as long as all the rest of a job.
"""

import math
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pyarrow.csv
from numba import uint64

from textkin.arrays import Bools, Floats, Ints
from textkin.compiling import loop, step
from textkin.text.characters import fold_texts, to_points

# The dictionary is a trie in a hash table. A key holds the parent's slot and the node's character, and in its
# top bits a Bloom filter of the children's characters, which spares most of the look-ups that would fail.
_NODE = np.dtype([("key", np.int64), ("log_probability", np.float64)])
_CHARACTER_BITS, _BLOOM_SHIFT, _BLOOM_BITS = 18, 47, 16
_ROOT = -1  # has no slot
_ROOT_SLOTS = 2**16
_NOT_A_WORD = 0.0

_STATES = "BEMS"  # a character begins a word, ends it, is in its middle, or is a word by itself
_BEGIN, _END, _MIDDLE, _SINGLE = range(4)
_IMPOSSIBLE = -3.14e100
_FIRST_MODELLED, _LAST_MODELLED = 0x4E00, 0x9FD5  # any rarer character is a word by itself


class Lattice:
    def __init__(self, user_words: list[str], banned_words: list[str]) -> None:
        spec = find_spec("jieba")  # importing it would take longer than reading its files
        assert spec
        folder = Path(str(spec.origin)).parent
        entries = pyarrow.csv.read_csv(
            folder / "dict.txt",
            pyarrow.csv.ReadOptions(column_names=["word", "frequency", "tag"]),
            pyarrow.csv.ParseOptions(delimiter=" "),
        )
        frequencies = entries["frequency"].to_numpy()
        words = fold_texts(entries["word"].combine_chunks())
        self._log_total = math.log(frequencies.sum())
        most_nodes = len(words.points) - len(entries) + sum(map(len, [*user_words, *banned_words]))
        self._nodes = np.zeros(2 ** (most_nodes + 1).bit_length(), _NODE)
        _insert(self._nodes, words.points, words.offsets, np.log(frequencies) - self._log_total)
        for word in user_words:
            self._add(word)
        for word in banned_words:
            _insert(
                self._nodes, to_points(f"{word}\0"), np.array([0, len(word) + 1]), np.array([_NOT_A_WORD])
            )
        self._model = _read_markov_model(folder / "finalseg")

    def cut(self, points: Ints, starts: Ints, ends: Ints, starts_word: Bools) -> None:
        """Marks where words start inside the runs `points[start:end]`."""
        longest = int((ends - starts).max(initial=0))
        path = np.empty(longest + 1), np.empty(longest, np.int64)
        states = np.empty((longest, len(_STATES))), np.empty((longest, len(_STATES)), np.int8)
        scratch: Any = (*path, *states)
        _cut(self._nodes, -self._log_total, *self._model, points, starts, ends, starts_word, *scratch)

    def _add(self, word: str) -> None:
        """Makes the word just frequent enough to be kept whole."""
        points = to_points(f"{word}\0")
        scores = np.empty(len(points))
        _best_path(self._nodes, -self._log_total, points, 0, len(word), scores, np.empty(len(word), np.int64))
        weight = math.log(int(math.exp(scores[0] + self._log_total)) + 1) - self._log_total
        _insert(self._nodes, points, np.array([0, len(points)]), np.array([weight]))


def _read_markov_model(folder: Path) -> tuple[Floats, Floats, Floats]:
    def read(name: str) -> Any:
        SourceFileLoader(name, str(folder / f"{name}.py")).exec_module(module := ModuleType(name))
        return module.P

    first, following, emitted = read("prob_start"), read("prob_trans"), read("prob_emit")
    emissions = np.full((2**16, len(_STATES)), _IMPOSSIBLE)
    for column, state in enumerate(_STATES):
        emissions[to_points("".join(emitted[state])), column] = list(emitted[state].values())
    transitions = [[following[before].get(state, -np.inf) for state in _STATES] for before in _STATES]
    return np.array([first[state] for state in _STATES]), np.array(transitions), emissions


@step
def _slot(nodes: Any, parent: int, point: int) -> tuple[int, int]:
    """The slot of a node, or the empty one where it would go; and its key."""
    key = (parent + 1) << _CHARACTER_BITS | point
    last = len(nodes) - 1
    slot = key * 0x1E3779B97F4A7C15 >> 32 & last
    # First characters have the first slots to themselves, where they stay in the cache.
    slot = point if parent == _ROOT else slot + _ROOT_SLOTS * (slot < _ROOT_SLOTS)
    while nodes[uint64(slot)].key & (1 << _BLOOM_SHIFT) - 1 != key and nodes[uint64(slot)].key != 0:
        slot = (slot + 1) & last
    return slot, key


@step
def _bloom_bit(point: int) -> int:
    return 1 << _BLOOM_SHIFT + point % _BLOOM_BITS


@loop
def _insert(nodes: Any, points: Ints, offsets: Ints, log_probabilities: Floats) -> None:
    """Each word is followed by a NUL."""
    for word in range(len(log_probabilities)):
        node = _ROOT
        for at in range(offsets[word], offsets[word + 1] - 1):
            if node != _ROOT:
                nodes[node].key |= _bloom_bit(points[at])
            node, key = _slot(nodes, node, points[at])
            nodes[node].key |= key
        nodes[node].log_probability = log_probabilities[word]


@loop
def _best_path(
    nodes: Any, unknown: float, points: Ints, start: int, end: int, scores: Floats, lengths: Ints
) -> None:
    """From each place in a run, the best score to its end and the length of the first word on the way."""
    scores[end - start] = 0.0
    for first in range(end - 1, start - 1, -1):
        best, length, node = -np.inf, 1, _ROOT
        for at in range(first, end):
            point = points[uint64(at)]
            if node != _ROOT and not nodes[uint64(node)].key & _bloom_bit(point):
                break
            node, _ = _slot(nodes, node, point)
            weight = nodes[uint64(node)].log_probability
            score = weight + scores[uint64(at + 1 - start)]
            is_better = (weight != _NOT_A_WORD) & (score >= best)
            best, length = score if is_better else best, at + 1 - first if is_better else length
        place = uint64(first - start)
        scores[place] = best if best > -np.inf else unknown + scores[place + uint64(1)]
        lengths[place] = length


@loop
def _cut(
    nodes: Any,
    unknown: float,
    first: Floats,
    transitions: Floats,
    emissions: Floats,
    points: Ints,
    starts: Ints,
    ends: Ints,
    starts_word: Bools,
    scores: Floats,
    lengths: Ints,
    paths: Floats,
    sources: Ints,
) -> None:
    for run in range(len(starts)):
        start, end = starts[run], ends[run]
        _best_path(nodes, unknown, points, start, end, scores, lengths)
        at = start
        while at < end:
            alone = at
            while at < end and lengths[at - start] == 1 and _FIRST_MODELLED <= points[at] <= _LAST_MODELLED:
                starts_word[at] = True
                at += 1
            if at - alone > 1 and not _is_word(nodes, points, alone, at):
                _viterbi(first, transitions, emissions, points, alone, at, starts_word, paths, sources)
            if at < end:
                starts_word[at] = True
                at += lengths[at - start]


@step
def _is_word(nodes: Any, points: Ints, start: int, end: int) -> bool:
    node = _ROOT
    for at in range(start, end):
        if node != _ROOT and not nodes[node].key & _bloom_bit(points[at]):
            return False
        node, _ = _slot(nodes, node, points[at])
    return nodes[node].log_probability != _NOT_A_WORD


@step
def _viterbi(
    first: Floats,
    transitions: Floats,
    emissions: Floats,
    points: Ints,
    start: int,
    end: int,
    starts_word: Bools,
    paths: Floats,
    sources: Ints,
) -> None:
    """Joins the characters that the model reads as one word. Ties go to the later state, as in jieba."""
    for at in range(end - start):
        row = points[start + at]
        for state in range(4):
            emitted = emissions[row, state]
            if at == 0:
                paths[at, state] = first[state] + emitted
                continue
            early, late = (_END, _SINGLE) if state in (_BEGIN, _SINGLE) else (_BEGIN, _MIDDLE)
            by_early = paths[at - 1, early] + transitions[early, state] + emitted
            by_late = paths[at - 1, late] + transitions[late, state] + emitted
            paths[at, state] = max(by_early, by_late)
            sources[at, state] = late if by_late >= by_early else early
    last = end - start - 1
    state = _SINGLE if paths[last, _SINGLE] >= paths[last, _END] else _END
    for at in range(last, 0, -1):
        state = sources[at, state]
        starts_word[start + at] = state in (_END, _SINGLE)
