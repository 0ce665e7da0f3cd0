import shutil
import warnings

import numpy as np
import pandas as pd
import pytest

import textkin
from tests.lexicon.tiny_wordnet import MONEY, MUSIC, RIVERS, SYNSETS, TERMS, write_files
from textkin.clustering.eigenvectors import ConvergenceWarning
from textkin.clustering.spectral import spectral_embedding
from textkin.errors import InputError
from textkin.io.terms.lines import split_terms

DOMAINS = [{*MONEY, "bank", "note"}, {*MUSIC, "note"}, {*RIVERS, "bank"}]


@pytest.fixture(scope="module", autouse=True)
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wordnets")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        yield write_files(folder)


@pytest.fixture
def concepts(files):
    return lambda terms=TERMS, **options: textkin.concepts(terms, wordnet=list(files.values()), **options)


def by_name(run):
    names = {row["cluster"]: row["name"] for row in run.table("clusters").to_pylist()}
    members = {}
    for row in run.table("assignments").to_pylist():
        members.setdefault(names.get(row["cluster"]), set()).add(row["id"])
    return members


def domains_of(run):
    return [members for name, members in by_name(run).items() if name]


def same(found, expected):
    return sorted(map(sorted, found)) == sorted(map(sorted, expected))


def senses_of(run, term):
    return {row["cluster"]: row for row in run.table("senses").to_pylist() if row["id"] == term}


@pytest.mark.parametrize("domains", [3, None])
def test_a_word_lands_in_each_of_its_domains_with_the_sense_that_put_it_there(concepts, domains):
    run = concepts(domains=domains)
    assert same(domains_of(run), DOMAINS)
    (money,), (rivers,) = senses_of(run, "loan"), senses_of(run, "lake")
    bank = senses_of(run, "bank")
    assert (bank[money]["synset"], bank[rivers]["gloss"]) == ("tiny-en-lender", SYNSETS["shore"][1])


@pytest.mark.parametrize("column", [3, 4], ids=["zh", "fr"])
def test_translations_use_the_english_glosses(concepts, column):
    words = [row[column].replace("+", "") for row in SYNSETS.values()]
    assert same(domains_of(concepts(words[1:], domains=3)), [words[1:10], words[10:18], words[18:]])


def test_unknown_terms_use_their_parts_or_fit_nothing(concepts):
    run = concepts([*TERMS, "student loans", "xyzzy"], domains=3)
    (compound,), (unknown,) = senses_of(run, "student loans").values(), senses_of(run, "xyzzy").values()
    assert (compound["matched"], compound["synset"]) == ("partial", "tiny-en-loan")
    assert compound["cluster"] in senses_of(run, "loan")
    assert (unknown["cluster"], unknown["matched"], unknown["synset"]) == (-1, "none", None)


def test_known_terms_name_and_guide_the_domains(concepts, tmp_path):
    (known := tmp_path / "known.csv").write_text(
        "Term;Label\nLOANS;money\nlake;nature\npiano;arts\ncoin;arts\ncoin;money\n"
    )
    members = by_name(concepts(known=known))
    assert members == {"money": DOMAINS[0], "arts": DOMAINS[1] | {"coin"}, "nature": DOMAINS[2]}
    members = by_name(concepts(known={"id": ["lake"], "label": ["nature"]}, domains=3))
    assert members["nature"] == DOMAINS[2]
    assert same(members.values(), DOMAINS)


def test_known_and_true_labels_under_other_column_names(concepts):
    known = {
        "word": ["loan", "debt", "coin", "lake", "song"],
        "field": ["money", "Money", "money", "sea", "art"],
    }
    run = concepts(known=known, id_column="word", label_column="field")
    assert by_name(run) == dict(zip(("money", "art", "sea"), DOMAINS, strict=True))
    truth = {"term": [*MONEY, *MUSIC], "label": ["a"] * len(MONEY) + ["b"] * len(MUSIC)}
    assert textkin.evaluate(run, truth=truth)["f"] == 1


def test_a_corpus_places_terms_that_the_wordnet_lacks(concepts, master):
    corpus = [
        f"The {word} and the {jargon}."
        for jargon, words in (("derivatives", MONEY), ("赋格", MUSIC))
        for word in words
    ]
    run = concepts([*TERMS, "Derivative", "賦格"], domains=3, corpus=corpus, master=master)
    assert same(domains_of(run), [DOMAINS[0] | {"Derivative"}, DOMAINS[1] | {"賦格"}, DOMAINS[2]])
    assert run.counts["in_corpus"] == 16


def test_the_papers_method(concepts, root, master):
    terms = [term for term in TERMS if term not in ("finance", "waters", "music", "note")]
    run = concepts([*terms, "student loans"], config=root / "conf/ksim.toml", threshold=0.68, master=master)
    assert same(domains_of(run), [domain & set(terms) for domain in DOMAINS])
    assert {row["synset"] for row in senses_of(run, "bank").values()} == {"tiny-en-lender", "tiny-en-shore"}
    assert senses_of(run, "student loans")[-1]["matched"] == "none"


def test_thresholds_automatic_too_high_and_too_low(concepts, monkeypatch):
    assert 0.7 < concepts(method="ksim").metrics["threshold"] < 0.75  # siblings, and nothing less alike
    assert by_name(concepts(method="ksim", threshold=1)) == {None: set(TERMS)}
    monkeypatch.setattr("textkin.commands.concepts.ksim._MOST_EDGES", 100)
    with pytest.raises(InputError, match="raise --threshold"):
        concepts(method="ksim", threshold=0)


def test_order_and_blocks_change_nothing(concepts, monkeypatch):
    expected = concepts()
    monkeypatch.setattr("textkin.commands.concepts.hybrid._BLOCK_TERMS", 4)
    run = concepts(TERMS[::-1])
    assert all(run.table(name) == expected.table(name) for name in ("assignments", "clusters", "senses"))


@pytest.mark.parametrize(
    "terms", [["bank"], ["bank", "loan"], ["piano", "xyzzy"], ["loan", "Loan", "LOAN"], TERMS[:5]]
)
@pytest.mark.parametrize("options", [{}, {"domains": 1}, {"method": "ksim"}])
def test_tiny_lists(concepts, terms, options):
    assert set(concepts(terms, **options).assignments["id"].to_pylist()) == set(terms)


@pytest.mark.parametrize(
    ("name", "header", "pattern"),
    [
        ("t.txt", "", " {} \r\n\r\n"),
        ("t.dic", "", "{}\t12\n"),
        ("t.csv", "", "{}\n"),
        ("t.csv", "Our glossary\n\nId;TERM\n", "1;{}\n"),
        ("t.tsv", "text\tlabel\n", "{}\tx\n"),
        ("t.jsonl", "", '{{"term": "{}"}}\n'),
        ("t.txt", "id\tterm\n", "7\t{}\n"),
        ("t.txt", "# Our glossary\n", "12. {}\n"),
        ("t.md", "", "- {}\n"),
        ("t.txt", "", '"{}",\n'),
        ("t.txt", "", "{},12\n"),
        ("t.txt", "", "{}, "),
    ],
)
def test_term_lists_as_people_save_them(concepts, tmp_path, name, header, pattern):
    (tmp_path / name).write_text(header + "".join(map(pattern.format, TERMS)))
    assert same(domains_of(concepts(tmp_path / name, domains=3)), DOMAINS)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("银行 12 n\n贷款 3\n河流\n", ["银行", "贷款", "河流"]),
        ("1、银行、贷款\n2.河流\n", ["银行", "贷款", "河流"]),
        ("Catch 22\nWindows 10\n2,4-D\n#tag\n1. FC Köln\n3.5 inch\n", None),
    ],
)
def test_only_what_surrounds_a_term_is_dropped(text, terms):
    assert split_terms(text).table["term"].to_pylist() == (terms or text.splitlines())


def test_every_row_is_in_the_export(concepts, tmp_path):
    run = concepts([*TERMS, "loan", "", "x" * 300], export=tmp_path / "out.csv")
    assert len(run.rejects) == 3
    assert len(pd.read_csv(tmp_path / "out.csv")) == len(run.assignments) + 3


def test_the_result_of_terms_is_an_input(concepts):
    rows = [{"text": ", ".join(words), "label": words[0]} for words in (MONEY, RIVERS, MUSIC)]
    assert same(domains_of(concepts(textkin.terms(rows), domains=3)), [MONEY, RIVERS, MUSIC])


@pytest.mark.parametrize(
    ("terms", "options", "message"),
    [
        ([], {}, "no terms"),
        (["xyzzy"], {}, "has none of the terms"),
        ({"a": ["x"], "b": ["y"]}, {}, "no column 'term' or 'text'"),
        (TERMS, {"domains": 50}, "fewer --domains"),
        (TERMS, {"threshold": 0.5}, "belongs to --method ksim"),
        (TERMS, {"min_size": 5}, "--min-size belongs to --method ksim"),
        (TERMS, {"method": "ksim", "domains": 3}, "no use for --domains"),
        (TERMS, {"known": {"id": ["loan"], "label": ["a"]}}, "one label"),
        (TERMS, {"known": {"id": ["loan", "lake"], "label": ["a", "b"]}, "domains": 1}, "raise --domains"),
        (TERMS, {"known": {"word": ["loan", "lake"], "label": ["a", "b"]}}, "--known"),
        (TERMS, {"known": {"id": ["xyzzy", "plugh"], "label": ["a", "b"]}}, "--known"),
        (TERMS, {"known": "absent.csv"}, "does not exist"),
    ],
)
def test_mistakes(concepts, terms, options, message):
    with pytest.raises(InputError, match=message):
        concepts(terms, **options)


def test_explain_needs_only_the_run(files, tmp_path, cli):
    (tmp_path / "t.txt").write_text("\n".join([*TERMS, "xyzzy"]))
    wordnet, run = shutil.copy(files["en"], tmp_path / "copy.xml"), tmp_path / "run"
    _, summary, _ = cli("concepts", tmp_path / "t.txt", "--wordnet", wordnet, "-o", run)
    assert summary.startswith(f"Read {len(TERMS) + 1} rows (a list of terms, UTF-8).\n")
    assert "(xyzzy)" in summary
    assert SYNSETS["shore"][1] in summary
    wordnet.unlink()

    result = textkin.explain(run, "Bank", "lake")
    assert [part["part"] for part in result["parts"]] == ["CS", "HS", "PS", "SS", "IS"]
    assert result["score"] == pytest.approx(sum(part["value"] * part["weight"] for part in result["parts"]))
    assert (result["terms"][0]["synset"], result["parts"][3]["value"]) == ("tiny-en-shore", 2 / 4)
    assert "overlap" in cli("explain", run, "bank", "lake")[1]
    assert "no noun or verb for xyzzy" in cli("explain", run, "bank", "xyzzy")[1]
    assert "the nearest is 'bank'" in cli("explain", run, "bnak", "lake")[2]


def test_real_terms_with_the_real_wordnets(data):
    rows = [line.split("\t") for line in (data / "terms/wordnet-domains.tsv").read_text("utf-8").splitlines()]
    rows = [rows[row] for row in np.random.default_rng(7).choice(len(rows), 1200, replace=False)]
    wordnets = [data / f"wordnets/omw-{language}.xml.gz" for language in ("cmn", "en")]
    run = textkin.concepts([term for term, _ in rows], wordnet=wordnets, domains=12)
    truth = [{"id": term, "label": label} for term, labels in rows for label in labels.split(",")]
    scores = textkin.evaluate(run, truth=truth)
    assert min(scores["f"], scores["reverse_f"]) > 0.72


def test_eigenvectors_that_do_not_converge_are_noted(concepts, monkeypatch):
    def stopping_early(*arguments):
        warnings.warn("The eigenvectors did not converge", ConvergenceWarning, stacklevel=2)
        return spectral_embedding(*arguments)

    monkeypatch.setattr("textkin.lexicon.domains.spectral_embedding", stopping_early)
    assert "did not converge, so" in " ".join(concepts(domains=3).notes)
