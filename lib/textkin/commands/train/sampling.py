"""Choosing the labelled documents that the driver fits and validates on."""

import numpy as np

from textkin.arrays import Ints
from textkin.classifiers.folds import sample_rows
from textkin.commands.train.options import TrainOptions
from textkin.errors import InputError
from textkin.stages.context import Context
from textkin.stages.read.corpus import Corpus, TextBatch
from textkin.stages.read.labels import Labels
from textkin.stages.shuffles import are_lowest, share_to_draw
from textkin.text.hashing import sampling_keys

# Comparing classifiers on more documents than this takes longer, and chooses no better.
_MOST_VALIDATED = 50_000


def choose_samples(
    context: Context, options: TrainOptions, corpus: Corpus, labels: Labels
) -> tuple[Ints | None, Ints | None]:
    """The ordinals to fit on, and those among them to validate on. None stands for all with a label."""
    most = options.fit_documents
    most_validated = most if options.folds else min(most, _MOST_VALIDATED)
    if labels.labelled <= most_validated:
        return None, None
    if most < len(labels.names):
        raise InputError(
            f"--fit-documents must leave an example of each class; raise it to {len(labels.names)} or more."
        )
    is_sampled = options.fits_on_driver and labels.labelled > most
    ordinals, codes, keys = _lowest_keys(corpus, labels, most if is_sampled else most_validated, options.seed)

    def draw(size: int, note: str) -> Ints:
        context.run.notes.append(note.format(f"{size:,} of the {labels.labelled:,} labelled documents"))
        return ordinals[sample_rows(codes, keys, size, labels.sizes)]

    fitted = draw(most, "Fitted on a sample of {} (--fit-documents).") if is_sampled else None
    return fitted, draw(most_validated, "Validated on a sample of {}.")


def _lowest_keys(corpus: Corpus, labels: Labels, size: int, seed: int) -> tuple[Ints, ...]:
    """Ordinals, classes and sampling keys: a few more of each class than a sample of this size takes."""
    shares = np.append(share_to_draw(size * labels.sizes / labels.labelled, labels.sizes.clip(1)), -1)

    def draw(batch: TextBatch) -> tuple[Ints, Ints, Ints]:
        codes, keys = labels.codes(batch.metadata), sampling_keys(batch.metadata["id"], seed)
        rows = are_lowest(keys, shares[codes])
        return batch.ordinals[rows], codes[rows], keys[rows]

    return tuple(map(np.concatenate, zip(*corpus.batches.map(draw).collect(), strict=True)))
