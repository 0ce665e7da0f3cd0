"""The embeddings stage for texts that the driver holds, such as terms and their glosses."""

from itertools import batched

import numpy as np
import pyarrow as pa

from textkin.arrays import Floats
from textkin.semantic.encoder import Encoder
from textkin.stages.context import Context
from textkin.stages.embed import as_array, as_column
from textkin.stages.encoders import for_tasks

_FILE = "embeddings.parquet"
_TEXTS_PER_TASK = 500


def embed_list(context: Context, texts: list[str], encoder: Encoder) -> Floats:
    """Only the distinct texts that `--previous` lacks are embedded."""
    run, previous, known = context.run, context.run.previous, dict[str, Floats]()
    with context.stage("embeddings"):
        before = previous.metrics.get("encoder", {}) if previous and previous.command == run.command else {}
        if previous and before.get("checksum") == encoder.checksum:
            with run.noting_damage("so the terms were embedded again"):
                stored = previous.folder.table(_FILE)
                known |= zip(stored["text"].to_pylist(), as_array(stored["embedding"]), strict=True)
        distinct = list(dict.fromkeys(texts))
        if new := [text for text in distinct if text not in known]:
            tasks = context.engine.distribute(list(batched(new, _TEXTS_PER_TASK, strict=False)))
            found = tasks.map(for_tasks(context.engine, encoder)).collect()
            known |= zip(new, np.concatenate(found), strict=True)
        run.counts["embedded"] = len(new)
        embeddings = np.array([known[text] for text in distinct])
        run.write(_FILE, pa.table({"text": distinct, "embedding": as_column(embeddings)}))
    return np.array([known[text] for text in texts])
