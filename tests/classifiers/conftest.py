import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import normalize

from textkin.classifiers.examples import Examples


@pytest.fixture(scope="session")
def problem():
    """Training examples and new vectors, from four unequal classes whose word frequencies overlap."""
    random = np.random.default_rng(0)
    topics = 0.8 * random.dirichlet(np.ones(150)) + 0.2 * random.dirichlet(np.full(150, 0.2), 4)
    labels = random.choice(4, 600, p=[0.4, 0.3, 0.2, 0.1])
    counts = np.array([random.multinomial(25, topics[label]) for label in labels])
    vectors = sparse.csr_array(normalize(counts).astype(np.float32))
    return Examples(vectors[:400], labels[:400], 4), Examples(vectors[400:], labels[400:], 4)
