"""What a sentence model adds to `cluster`, beside the plain default and BERTopic on the same model.

Every figure is NMI with the class count given. textkin's are the mean of three seeds, and BERTopic's of one.
For "left out", the rule that mixes the two views is chosen on the other seven corpora, from runs with each
share fixed.
"""

from itertools import product
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import textkin
from benchmarks import harness
from benchmarks.clustering import SEEDS, class_count, score
from textkin.io.encoders import find_encoder
from textkin.runs.run import Run
from textkin.semantic.mixing import Recall, ShareRule

CORPORA = (
    "banking",
    "stackoverflow",
    "reviews3",
    "headlines",
    "shopping",
    "newsgroups",
    "sogou10",
    "lemonde",
)
SAMPLED = {"stackoverflow": 5_000, "headlines": 5_000, "newsgroups": 3_000}
SHARES = (0.15, 0.3, 0.45, 0.6, 0.75, 0.9)
RULES = [
    ShareRule(*numbers) for numbers in product(SHARES[:3], (0.7, 0.75, 0.8, 0.85, 0.9), (0.5, 0.6, 0.7, 0.8))
]


class Measured(NamedTuple):
    plain: float
    semantic: float
    share: float
    evidence: tuple[Recall, int, bool]  # what the rule was given
    by_share: list[float]
    encoder: str

    def under(self, rule: ShareRule) -> float:
        return float(np.interp(rule(*self.evidence), SHARES, self.by_share))


def load(name: str) -> pa.Table:
    table = harness.load_corpus(name)
    if name == "banking":
        table = table.filter(pc.field("split") == "test")
    return table.take(np.sort(np.random.default_rng(0).permutation(len(table))[: SAMPLED.get(name)]))


def measure(table: pa.Table) -> Measured:
    def fit(**options: object) -> Run:
        return textkin.cluster(
            table.select(["id", "text"]), clusters=class_count(table), quiet=True, **options
        )

    def nmi(seeds: tuple[int, ...], **options: object) -> float:
        runs = (fit(seed=seed, previous=lender, **options) for seed in seeds)
        return float(np.mean([score(table, run.assignments["cluster"]) for run in runs]))

    def with_share(share: float) -> float:
        with patch.object(ShareRule, "__call__", return_value=share):
            return nmi(SEEDS[:2], semantic=True)

    # A run of another command lends its tokens and embeddings, and no clusters.
    lender = textkin.vectorize(table.select(["id", "text"]), semantic=True, quiet=True)
    with patch.object(ShareRule, "__call__", autospec=True, side_effect=ShareRule.__call__) as rule:
        semantic = nmi(SEEDS, semantic=True)
    evidence, encoder = rule.call_args.args[1:], lender.metrics["encoder"]["name"]
    return Measured(
        nmi(SEEDS), semantic, ShareRule()(*evidence), evidence, list(map(with_share, SHARES)), encoder
    )


def left_out(own: Measured, everyone: list[Measured]) -> float:
    others = [each for each in everyone if each is not own]
    return own.under(max(RULES, key=lambda rule: sum(each.under(rule) for each in others)))


def bertopic(table: pa.Table, encoder: str) -> float:
    from benchmarks.peers.bertopic_job import topics_with_count

    folder = str(find_encoder(encoder).folder)
    return score(table, topics_with_count(table["text"].to_pylist(), folder, class_count(table), 0))


def main() -> None:
    tables = list(map(load, CORPORA))
    measured = list(map(measure, tables))
    rows = [
        [name, *each.evidence[0][:2], *each.by_share] for name, each in zip(CORPORA, measured, strict=True)
    ]
    harness.print_table("With the share fixed", ["corpus", *Recall._fields[:2], *map(str, SHARES)], rows)
    scores = [
        [each.plain, bertopic(table, each.encoder), each.semantic, left_out(each, measured), each.share]
        for table, each in zip(tables, measured, strict=True)
    ]
    rows = [
        [name, *row]
        for name, row in zip([*CORPORA, "mean"], [*scores, np.mean(scores, axis=0).tolist()], strict=True)
    ]
    harness.print_table(
        "NMI", ["corpus", "plain", "BERTopic", "--semantic", "left out", "model's share"], rows
    )
