"""BERTopic, as its users run it. As a program: python -m benchmarks.peers.bertopic_job CORPUS.parquet"""

import os
import sys

import pyarrow.parquet as pq

# A timeout of years, which some mirrors set, overflows in the hub's client.
os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(os.environ.get("HF_HUB_ETAG_TIMEOUT") or 10), 86_400))

from bertopic import BERTopic
from sentence_transformers import SentenceTransformer
from sklearn.cluster import KMeans
from umap import UMAP

TOKENS = 128


def topics_with_count(texts: list[str], model: str, count: int, seed: int) -> list[int]:
    """With its own UMAP settings, and k-means in place of HDBSCAN, which cannot be given a count."""
    encoder = SentenceTransformer(model)
    encoder.max_seq_length = TOKENS
    reduction = UMAP(n_neighbors=15, n_components=5, min_dist=0, metric="cosine", random_state=seed)
    clustering = KMeans(count, n_init=10, random_state=seed)
    return BERTopic(embedding_model=encoder, umap_model=reduction, hdbscan_model=clustering).fit_transform(
        texts
    )[0]


if __name__ == "__main__":
    topics, _ = BERTopic().fit_transform(pq.read_table(sys.argv[1])["text"].to_pylist())
    print(len(set(topics)), "topics")
