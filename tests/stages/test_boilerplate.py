"""What wraps a text must not decide anything, and what a text says must never be taken for a wrapper."""

import random

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import textkin
from tests.clustering.planted import planted_texts

FOOTER = "This e-mail may contain privileged material. If it was not meant for you, destroy it."
NAMES = ["Agent Alpha", "Agent Bravo", "Clerk Alpha", "Clerk Delta"]
WRAPPERS = {
    "footer": lambda text, _: f"{text}\n\n{FOOTER}",
    "footer run in": lambda text, _: f"{text} {FOOTER}",
    "footer rewrapped": lambda text, chance: f"{text}\n" + FOOTER.replace(" ", "\n", chance.randrange(9)),
    "short footer": lambda text, _: f"{text} Typed on my tablet",
    "dated header": lambda text, chance: (
        f"Received through the web portal on {chance.randrange(28)}/{chance.randrange(12)} by desk\n{text}"
    ),
    "signature": lambda text, chance: f"Greetings,\n{text}\nYours faithfully,\n{chance.choice(NAMES)}",
    "varied signature": lambda text, chance: (
        f"{text}\n\n{chance.choice(['Cheers', 'Warm regards', 'Sincerely'])},\n{chance.choice(NAMES)}\n"
        f"{chance.choice(['Sales Manager', 'Head of Purchasing'])}\nPhone: 555 {chance.randrange(999)} 12"
    ),
    "form": lambda text, chance: (
        f"Urgency: {chance.choice(['high', 'low'])}\nDetails: {text}\n"
        f"Channel: {chance.choice(['web', 'app'])}"
    ),
    "chinese": lambda text, _: f"{text}\n转载请注明出处，未经许可不得用于商业用途",
}


def wrapped(texts, wrapper, share):
    chance = random.Random(0)
    return [WRAPPERS[wrapper](text, chance) if chance.random() < share else text for text in texts]


def neighbours(texts, **options):
    return textkin.neighbors(texts, k=3, **options).neighbors


def notes(run):
    return [note for note in run.notes if "boilerplate" in note]


@pytest.fixture(scope="module")
def planted():
    return planted_texts([60] * 4)


@pytest.mark.parametrize("share", [0.15, 0.4, 1])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapper_changes_no_neighbour_or_score(planted, wrapper, share):
    assert neighbours(wrapped(planted[0], wrapper, share)) == neighbours(planted[0])


def test_both_engines_find_it_whatever_the_batches_and_order(planted, master, small_batches):
    rows = [
        {"id": f"{row:03}", "text": text} for row, text in enumerate(wrapped(planted[0], "signature", 0.4))
    ]
    forwards, backwards = textkin.cluster(rows), textkin.cluster(rows[::-1], master=master)
    assert forwards.table("assignments") == backwards.table("assignments")
    assert notes(forwards) == notes(backwards) != []


def test_the_summary_says_what_was_set_aside_and_the_model_remembers_it(planted):
    texts, topics = planted
    run = textkin.cluster(wrapped(texts, "footer", 0.4))
    assert adjusted_rand_score(topics, run.assignments["cluster"]) == 1
    assert '"this e mail may contain privileged' in notes(run)[0]
    model = textkin.load(run)
    assert model.predict([f"{texts[0]} {FOOTER}"]) == model.predict([texts[0]])
    assert model.predict([FOOTER])["cluster"].to_pylist() == [-1]


def test_a_classifier_remembers_it_without_keeping_its_words(planted, tmp_path):
    texts, topics = planted
    run = textkin.train(
        {"text": wrapped(texts, "footer", 0.4), "label": topics}, classifier="knn", output=tmp_path
    )
    model = textkin.load(tmp_path)
    assert model.predict([f"{texts[0]} {FOOTER}"]) == model.predict([texts[0]])
    assert "privileged" in " ".join(notes(run))
    assert not any(b"privileged" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_a_passage_that_gives_the_label_away_is_evidence(planted):
    texts = wrapped(planted[0], "footer", 0.4)
    labels = ["legal" if FOOTER in text else "other" for text in texts]
    assert textkin.train({"text": texts, "label": labels}, classifier="svm").metrics["accuracy"] == 1


def test_near_copies_still_cluster(sample_rows):
    chance, originals = random.Random(0), [row["text"] for row in sample_rows if row["label"] < "f"][:6]

    def edited(text, number):
        words = text.split()
        words[chance.randrange(len(words))] = chance.choice(["indeed", "typo", "extra"])
        return f"{' '.join(words)} (copy {number})"

    run = textkin.cluster([edited(text, number) for text in originals for number in range(12)], clusters=6)
    assert adjusted_rand_score([row // 12 for row in range(72)], run.assignments["cluster"]) == 1
    assert not notes(run)


def test_a_message_that_alike_texts_quote_is_their_subject():
    texts, topics = planted_texts([30] * 6)
    error = "Fatal error: the spooler service could not allocate a handle for this queue."
    run = textkin.vectorize(
        [f"{text}. {error}" if topic == 0 else text for text, topic in zip(texts, topics, strict=True)]
    )
    assert "spooler" in run.vocabulary["word"].to_pylist()


def test_real_questions_lose_nothing_and_a_footer_costs_nothing(data):
    test = pq.read_table(data / "corpora/banking.parquet").filter(pc.field("split") == "test")
    texts, labels = test["text"].to_pylist(), test["label"].to_pylist()
    clean, *others = (
        textkin.cluster(wrapped(texts, wrapper, share), clusters=77)
        for wrapper, share in (("footer", 0), ("footer", 0.3), ("form", 0.05))
    )
    assert not notes(clean)
    best = normalized_mutual_info_score(labels, clean.assignments["cluster"])
    assert all(
        normalized_mutual_info_score(labels, run.assignments["cluster"]) > best - 0.02 for run in others
    )


def test_the_excerpt_of_a_page_is_its_text():
    page = f"<html><head><style>{'p {margin: 0} ' * 50}</style></head><body><p>toner is low</p></body></html>"
    assert textkin.vectorize([page]).table("tokens")["excerpt"].to_pylist() == ["toner is low"]


def test_a_passage_that_marks_a_rare_class_is_evidence(planted):
    chance, texts = random.Random(1), wrapped(planted[0], "footer", 0.2)
    labels = ["legal" if FOOTER in text and chance.random() < 0.7 else "other" for text in texts]
    assert not notes(textkin.train({"text": texts, "label": labels}, classifier="svm"))


def test_alerts_that_differ_only_in_names_are_not_boilerplate(planted):
    chance, names = random.Random(0), sorted({word for text in planted[0] for word in text.split()})
    alerts = [
        "The nightly backup ended with warnings and skipped some files",
        "A password was refused three times for an unknown account",
        "The volume has less than a tenth of its space left",
    ]
    kinds = [chance.randrange(3) for _ in range(200)]
    texts = [f"{alerts[kind]}: {' '.join(chance.sample(names, 4))}" for kind in kinds]
    assert adjusted_rand_score(kinds, textkin.cluster(texts, clusters=3).assignments["cluster"]) == 1


def test_a_word_of_the_users_dictionary_is_never_set_aside(planted, tmp_path):
    (listed := tmp_path / "words.txt").write_text("privileged\n")
    words = (
        textkin.vectorize(wrapped(planted[0], "footer", 0.4), user_dict=listed).vocabulary["word"].to_pylist()
    )
    assert "privileged" in words
    assert "destroy" not in words
