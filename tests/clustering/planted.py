"""Made-up corpora whose topics are known."""

import itertools

import numpy as np

_WORDS = [
    "".join(letters) + "k"
    for letters in itertools.product("bdfgklmnprtv", "aiou", "bdfgklmnprtv", "aiou", "xz")
]
_COMMON, _TOPICAL = 1000, 50


def planted_texts(sizes, length=30, topical=0.4, seed=0):
    """Texts that mix their topic's words with words common to all, both by Zipf's law; and their topics."""
    random = np.random.default_rng(seed)

    def draw(first, choices, count):
        frequencies = 1 / np.arange(1, choices + 1)
        return [
            _WORDS[first + word] for word in random.choice(choices, count, p=frequencies / frequencies.sum())
        ]

    topics = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    own = round(length * topical)
    texts = [
        draw(_COMMON + topic * _TOPICAL, _TOPICAL, own) + draw(0, _COMMON, length - own) for topic in topics
    ]
    return [" ".join(random.permutation(words)) for words in texts], topics
