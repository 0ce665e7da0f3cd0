"""From lexicons, as the `wn` library parses them, to a Wordnet."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.errors import InputError
from textkin.lexicon.wordnet import Wordnet, spell
from textkin.text.analyzer import Analyzer
from textkin.text.latin import strip_accents
from textkin.text.tokenizer import Tokenizer
from textkin.vectors.counts import count_terms
from textkin.vectors.vocabulary import tfidf

Lexicon = Mapping[str, Any]

# Raise it when the result changes, so that cached wordnets are compiled again.
VERSION = 2

# Each kind of link that is kept apart, and whether it is read backwards. A file may give either direction.
_DIRECTED = {
    "hypernym": ("parents", False),
    "instance_hypernym": ("parents", False),
    "hyponym": ("parents", True),
    "instance_hyponym": ("parents", True),
    "domain_topic": ("topics", False),
    "has_domain_topic": ("topics", True),
}
# These join synsets by where or how their words are used, whatever they mean.
_IGNORED = {"domain_region", "has_domain_region", "exemplifies", "is_exemplified_by"}


def compile_wordnet(lexicons: Iterable[Lexicon]) -> Wordnet:
    """The result does not depend on the order of the lexicons."""
    compiler = _Compiler()
    # Those with definitions go first, and so name the synsets that they share with translations.
    lexicons = sorted(lexicons, key=lambda lexicon: (-_defined(lexicon), lexicon["id"], lexicon["version"]))
    for lexicon in lexicons:
        compiler.add_synsets(lexicon)
    for lexicon in lexicons:
        compiler.add_words(lexicon)
    for lexicon in lexicons:
        compiler.add_links(lexicon)
    if not compiler.senses:
        raise InputError("The wordnet holds no words; give another with --wordnet, such as zh, fr or en.")
    if not compiler.links and not any(compiler.definitions):
        raise InputError(
            f"The wordnet {lexicons[0]['id']} has no definitions or relations of its own; "
            "add the English one with a second --wordnet, as a file or as en."
        )
    return compiler.finish()


def _defined(lexicon: Lexicon) -> int:
    return sum("definitions" in synset for synset in lexicon.get("synsets", ()))


class _Compiler:
    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}  # a synset's number, by its id, its index entry or a sense's id
        self.ids: list[str] = []
        self.is_noun: list[bool] = []
        self.definitions: list[str] = []
        self.texts: defaultdict[int, list[str]] = defaultdict(list)
        self.senses: list[tuple[str, str, int, float]] = []
        self.instances: set[int] = set()
        self.in_lower_case: set[int] = set()  # as "sun" is, though there is only one
        self.links: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)

    def add_synsets(self, lexicon: Lexicon) -> None:
        for synset in lexicon.get("synsets", ()):
            # "in" marks a concept that is proposed for the index and has no entry yet.
            key = synset["id"] if synset.get("ili", "") in ("", "in") else f"ili {synset['ili']}"
            number = self.numbers[synset["id"]] = self.numbers.setdefault(key, len(self.ids))
            if number == len(self.ids):
                self.ids.append(synset["id"])
                self.is_noun.append(synset.get("partOfSpeech", "n") == "n")
                self.definitions.append("")
            definitions = [definition["text"] for definition in synset.get("definitions", ())]
            self.definitions[number] = self.definitions[number] or "; ".join(definitions)
            self.texts[number] += definitions

    def add_words(self, lexicon: Lexicon) -> None:
        # A translation lists senses in no order, and its lemmas would only repeat those of the original.
        is_original = 2 * _defined(lexicon) >= len(lexicon.get("synsets", ()))
        language = lexicon["language"].partition("-")[0]
        for entry in lexicon.get("entries", ()):
            forms = [
                form["writtenForm"]
                for form in (entry.get("lemma", {}), *entry.get("forms", ()))
                if "writtenForm" in form
            ]
            senses = [sense for sense in entry.get("senses", ()) if "synset" in sense]
            for place, sense in enumerate(senses, 1):
                number = self.numbers.get(sense["synset"])
                if number is None:
                    raise InputError(
                        f"The wordnet {lexicon['id']} uses the synset {sense['synset']}, which it does not "
                        "define; add the wordnet that it extends with a second --wordnet."
                    )
                self.numbers[sense["id"]] = number
                weight = 1 / (int(sense.get("n", 0)) or place) if is_original else 1
                # The Chinese Open Wordnet writes 美丽+的.
                self.senses += [
                    (language, form.replace("+", "") if language == "cmn" else form, number, weight)
                    for form in forms
                ]
                if is_original:
                    self.texts[number] += forms[:1]
                    if forms and forms[0].islower():
                        self.in_lower_case.add(number)

    def add_links(self, lexicon: Lexicon) -> None:
        senses = [sense for entry in lexicon.get("entries", ()) for sense in entry.get("senses", ())]
        for source in (*lexicon.get("synsets", ()), *senses):
            for relation in source.get("relations", ()):
                start, end = self.numbers.get(source["id"]), self.numbers.get(relation["target"])
                if start is None or end is None or start == end or relation["relType"] in _IGNORED:
                    continue
                kind, backwards = _DIRECTED.get(relation["relType"], ("links", False))
                self.links[kind].append((end, start) if backwards else (start, end))
                if relation["relType"].startswith("instance_"):
                    self.instances.add(end if backwards else start)

    def finish(self) -> Wordnet:
        names = self.instances - self.in_lower_case
        is_name = np.isin(np.arange(len(self.ids)), list(names))
        words, senses = self._index_words(names)
        lemmas = [", ".join(self.texts[number]) for number in range(len(self.ids))]
        glosses = [
            definition or fallback for definition, fallback in zip(self.definitions, lemmas, strict=True)
        ]
        terms = Analyzer()(Tokenizer()(pa.array(lemmas, pa.string())))
        links = self._matrix("links")
        return Wordnet(
            words=words,
            senses=senses,
            synsets=pa.table({"id": self.ids, "gloss": glosses, "is_noun": self.is_noun, "is_name": is_name}),
            glosses=tfidf(count_terms(terms).matrix),
            parents=self._matrix("parents"),
            topics=self._matrix("topics"),
            links=links.maximum(links.T).tocsr(),
        )

    def _matrix(self, kind: str) -> sparse.csr_array:
        starts, ends = np.array(sorted(set(self.links[kind])), np.int32).reshape(-1, 2).T
        return sparse.csr_array(
            (np.ones(len(starts), np.float32), (starts, ends)), shape=(len(self.ids),) * 2
        )

    def _index_words(self, names: set[int]) -> tuple[pa.Table, sparse.csr_array]:
        senses_of: defaultdict[tuple[str, str], dict[int, float]] = defaultdict(dict)
        spelled = spell([form for _, form, _, _ in self.senses])
        # Translations made by machine give a common word the names that its English twin has.
        common = {(language, form) for language, form, number, _ in self.senses if number not in names}
        for (language, form, number, weight), word in zip(self.senses, spelled, strict=True):
            if number in names and form.islower() and (language, form) in common:
                continue
            senses = senses_of[language, word]
            senses[number] = max(weight, senses.get(number, 0))
        # People leave accents out, on capitals above all.
        for language, word in sorted(senses_of):
            senses_of.setdefault((language, strip_accents(word)), senses_of[language, word])
        keys = sorted(senses_of)
        cells = [(row, *sense) for row, key in enumerate(keys) for sense in senses_of[key].items()]
        rows, numbers, weights = np.array(cells, np.float32).T
        senses_matrix = sparse.csr_array(
            (weights, (rows.astype(np.int32), numbers.astype(np.int32))), shape=(len(keys), len(self.ids))
        )
        return pa.table(dict(zip(("language", "word"), zip(*keys, strict=True), strict=True))), senses_matrix
