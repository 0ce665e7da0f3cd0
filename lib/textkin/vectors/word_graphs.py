"""Documents as directed, weighted graphs of their heaviest terms, each stored as one sparse row.

Column t is the node of term t, with the value 1. Column (s + 1) * FIRST_EDGE + t is the edge from s to t,
with its weight. An edge's column follows from its two terms, so nobody has to keep a list of all word pairs.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Floats, Ints, keep_elements, offsets_of, row_numbers, sum_rows
from textkin.text.analyzer import FUNCTION_MARK, NO_TERM, Terms
from textkin.text.hashing import hash_words
from textkin.text.tokens import SENTENCE_END, Tokens
from textkin.vectors.counts import count_terms
from textkin.vectors.vocabulary import Vocabulary

FIRST_EDGE = 2**31
WIDTH = FIRST_EDGE**2

type EdgeWeight = Literal["count", "association"]


def edge_ends(columns: Ints) -> tuple[Ints, Ints]:
    """The source and target terms of these edges."""
    return columns // FIRST_EDGE - 1, columns % FIRST_EDGE


@dataclass(frozen=True)
class WordGraphs:
    graph_terms: int = 50  # 0 keeps all
    window: int = 1
    edge_weight: EdgeWeight = "count"

    def of_terms(self, vocabulary: Vocabulary, tokens: Tokens, terms: Terms) -> sparse.csr_array:
        """Stop words and rare words are no nodes, but one node stands for all that a text has of them.

        Its number is a hash of them, past those of the terms. So texts that differ in them are not the same.
        """
        vectors = vocabulary.weigh(count_terms(terms))[1]
        columns, codes = vocabulary.indices(terms.names), terms.codes
        term_of_token = np.append(columns, np.int32(NO_TERM))[codes]
        if not any(vocabulary.rare_weights):
            return self(vectors, tokens, term_of_token)
        is_node = np.append(~np.asarray(pc.starts_with(vocabulary.table["term"], FUNCTION_MARK)), False)
        kept, offsets = keep_elements(vectors.indptr, is_node[vectors.indices])
        vectors = sparse.csr_array((vectors.data[kept], vectors.indices[kept], offsets), vectors.shape)
        hashes = np.append(hash_words(terms.names).view(np.int64) * ~is_node[columns], 0)
        sums = sum_rows(hashes[codes], tokens.offsets) * (np.diff(offsets) > 0)
        others = np.where(sums != 0, len(vocabulary) + sums % (FIRST_EDGE - len(vocabulary)), NO_TERM)
        return self(vectors, tokens, term_of_token, others)

    def __call__(
        self, vectors: sparse.csr_array, tokens: Tokens, term_of_token: Ints, last_nodes: Ints | None = None
    ) -> sparse.csr_array:
        """The graphs of a batch, given its float32 TF-IDF and each token's column there, or NO_TERM."""
        node_rows, node_terms = self._nodes(vectors)
        if last_nodes is not None:
            rows = np.flatnonzero(last_nodes != NO_TERM)
            places = np.searchsorted(node_rows, rows, "right")
            node_rows = np.insert(node_rows, places, rows)
            node_terms = np.insert(node_terms, places, last_nodes[rows])
        positions = np.flatnonzero(term_of_token != NO_TERM)
        rows = row_numbers(tokens.offsets)[positions].astype(np.int64)

        # From here on a token is its node's number in the batch, and the other tokens are gone.
        node_keys = np.append(node_rows.astype(np.int64) * FIRST_EDGE + node_terms, WIDTH)
        token_keys = rows * FIRST_EDGE + term_of_token[positions]
        nodes = np.searchsorted(node_keys, token_keys)
        kept = node_keys[nodes] == token_keys
        is_end = np.asarray(pc.equal(tokens.spellings, SENTENCE_END))
        sentences = np.searchsorted(np.flatnonzero(is_end[tokens.codes]), positions[kept]) + rows[kept]
        sources, targets, weights = self._edges(nodes[kept], sentences)

        owners = np.concatenate([node_rows, node_rows[sources]])
        edge_columns = (node_terms[sources].astype(np.int64) + 1) * FIRST_EDGE + node_terms[targets]
        order = np.argsort(owners, kind="stable")
        columns = np.concatenate([node_terms, edge_columns])[order]
        values = np.concatenate([np.ones(len(node_terms)), weights]).astype(np.float32)[order]
        offsets = offsets_of(np.bincount(owners, minlength=len(tokens)))
        return sparse.csr_array((values, columns, offsets), shape=(len(tokens), WIDTH))

    def _nodes(self, vectors: sparse.csr_array) -> tuple[Ints, Ints]:
        """The (row, term) of each node, in order. Among equally heavy terms, the first in term order stay."""
        rows = row_numbers(vectors.indptr)
        if not self.graph_terms:
            return rows, vectors.indices
        # Positive floats sort as their bits do.
        heaviest_first = np.argsort(
            (rows.astype(np.int64) << 32) - vectors.data.view(np.int32), kind="stable"
        )
        chosen = np.sort(heaviest_first[np.arange(len(rows)) - vectors.indptr[rows] < self.graph_terms])
        return rows[chosen], vectors.indices[chosen]

    def _edges(self, nodes: Ints, sentences: Ints) -> tuple[Ints, Ints, Floats]:
        """The source, target and weight of each edge, in order."""
        pairs = []
        for gap in range(1, self.window + 1):
            joined = (sentences[gap:] == sentences[:-gap]) & (nodes[gap:] != nodes[:-gap])
            pairs.append(nodes[:-gap][joined] * FIRST_EDGE + nodes[gap:][joined])
        edges, together = np.unique(np.concatenate(pairs), return_counts=True)
        sources, targets = np.divmod(edges, FIRST_EDGE)
        if self.edge_weight == "count":
            return sources, targets, together.astype(np.float64)
        uses = np.bincount(nodes)
        # In a wide window two terms can pair more often than they occur; the association stops at 1.
        return sources, targets, together / np.maximum(uses[sources] + uses[targets] - together, together)
