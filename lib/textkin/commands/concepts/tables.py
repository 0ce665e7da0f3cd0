"""The tables of a `concepts` run."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Floats, offsets_of
from textkin.lexicon.matching import Matches
from textkin.lexicon.senses import Placements
from textkin.lexicon.wordnet import NO_SENSE, Wordnet
from textkin.runs.writer import RunWriter
from textkin.stages.history import History
from textkin.stages.memberships import write_clusters


def write_domains(
    run: RunWriter,
    terms: pa.Array,
    found: Placements,
    typicality: Floats,
    labels: list[str],
    history: History | None,
) -> Placements:
    """Writes assignments and clusters. Returns the listed terms' placements, under their clusters' ids."""
    order = np.lexsort((found.terms, found.domains))
    order = order[found.terms[order] < len(terms)]
    found = found.where(order)
    filled, rows, sizes = np.unique(found.domains, return_inverse=True, return_counts=True)
    members = sparse.csr_array(
        (found.scores, found.terms, offsets_of(sizes)), shape=(len(filled), len(terms))
    )
    names = [labels[domain] for domain in filled if domain < len(labels)]
    ids = write_clusters(run, members, typicality[order], terms, history, names)
    return found._replace(domains=ids[rows])


def write_senses(
    run: RunWriter, terms: pa.Array, found: Placements, matches: Matches, wordnet: Wordnet
) -> None:
    """One row beside each assignment. A term that fits no domain shows its commonest sense."""
    assignments = run.folder.table("assignments.parquet", ["id", "cluster"])
    rows = pc.index_in(assignments["id"], terms).to_numpy()
    synset_of = dict(
        zip(zip(found.terms.tolist(), found.domains.tolist(), strict=True), found.synsets, strict=True)
    )
    places = zip(rows.tolist(), assignments["cluster"].to_pylist(), strict=True)
    synsets = np.array([synset_of.get(place, NO_SENSE) for place in places])
    synsets = np.where(synsets == NO_SENSE, matches.senses.argmax(axis=1)[rows], synsets)
    matched = np.array(matches.kinds)[rows]
    senses = wordnet.synsets.take(pa.array(synsets, mask=matched == "none"))
    columns = {"synset": senses["id"], "gloss": senses["gloss"], "matched": matched}
    run.write(
        "senses.parquet", pa.table({"id": assignments["id"], "cluster": assignments["cluster"], **columns})
    )
