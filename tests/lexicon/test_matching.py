import pytest

from tests.lexicon.tiny_wordnet import SYNSETS, lmf
from textkin.io.wordnets import WordnetSources
from textkin.lexicon.matching import match_terms
from textkin.lexicon.spelling import character_grams
from textkin.lexicon.wordnet import spell


def first_match(terms, wordnet):
    matches = match_terms(spell(terms), wordnet)
    return matches.kinds[0], {list(SYNSETS)[synset] for synset in matches.senses[[0]].indices}


@pytest.mark.parametrize(
    ("term", "kind", "synsets"),
    [
        ("Bank", "exact", {"lender", "shore"}),
        ("ＢＡＮＫＳ", "exact", {"lender", "shore"}),
        ("melodies", "exact", {"melody"}),
        ("interest-rates", "exact", {"rate"}),
        ("銀行", "exact", {"lender"}),
        ("音符", "exact", {"tone"}),
        ("canaux", "exact", {"canal"}),
        ("HYPOTHEQUE", "exact", {"mortgage"}),
        ("taux d’inte\u0301rêt", "exact", {"rate"}),
        ("住房贷款", "partial", {"mortgage", "loan"}),
        ("cheap student loans", "partial", {"loan"}),
        ("l'accord parfait", "partial", {"chord"}),
        ("flake", "none", set()),
        ("---", "none", set()),
    ],
)
def test_matching(wordnet, term, kind, synsets):
    assert first_match([term], wordnet) == (kind, synsets)


def test_the_list_decides_the_language_of_a_word_that_two_have(wordnet):
    assert first_match(["coin", "loan", "lake"], wordnet) == ("exact", {"coin"})
    assert first_match(["coin", "dette", "lac"], wordnet) == ("exact", {"bend"})


def test_character_grams_stay_within_a_term():
    grams, _ = character_grams(["河流", "流河", "河流域", "river", "rivers", ""])
    assert (grams @ grams.T).toarray()[[0, 3]].tolist() == [[3, 2, 3, 0, 0, 0], [0, 0, 0, 3, 2, 0]]


def test_a_common_word_does_not_mean_a_place_of_that_name(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    synsets = SYNSETS | {
        "Piano": ("river", "a stream of water in the south", "Piano", "皮亚诺", "piano"),
        "Loire": ("river", "a stream of water in France", "Loire", "卢瓦尔", "loire"),
    }
    for language in ("en", "fr"):
        (tmp_path / f"{language}.xml").write_text(lmf(language, synsets_of=synsets), "utf-8")
    wordnet = WordnetSources.of([str(tmp_path / "en.xml"), str(tmp_path / "fr.xml")]).load()

    def senses(*terms):
        return {list(synsets)[synset] for synset in match_terms(spell(terms), wordnet).senses[[0]].indices}

    assert senses("piano", "dette") == senses("pianos", "loan") == {"piano"}
    assert senses("Piano", "loan") == {"piano", "Piano"}
    assert senses("loire", "dette") == {"Loire"}
