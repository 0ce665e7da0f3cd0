"""textkin's BERT against sentence-transformers, and models that only the latter runs."""

import numpy as np
import pytest

import textkin
from tests.semantic.texts import CHINESE, ENGLISH, FRENCH, rows_of
from textkin import InputError
from textkin.io.encoders import find_encoder
from textkin.semantic.runtimes import OnnxRuntime, TorchRuntime, is_plain_bert

TEXTS = [row["text"] for row in rows_of(ENGLISH, FRENCH, CHINESE)[::4]] + ["many words " * 400]


def cosines(first, second):
    return np.sum(first * second, axis=1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)


@pytest.fixture(scope="module")
def library(english):
    return TorchRuntime(str(english.folder))


@pytest.mark.parametrize("name", ["english", "multilingual"])
def test_eight_bits_give_nearly_the_librarys_embeddings(request, name):
    folder = request.getfixturevalue(name).folder
    assert is_plain_bert(folder)
    found = cosines(OnnxRuntime(folder)(TEXTS), TorchRuntime(str(folder))(TEXTS))
    assert found.min() > 0.96
    assert found.mean() > 0.985


def test_an_embedding_does_not_depend_on_its_company(english):
    runtime = OnnxRuntime(english.folder)
    assert np.array_equal(runtime(TEXTS)[3], runtime(TEXTS[3:4])[0])


def test_embeddings_have_unit_length_and_an_empty_text_has_none(english):
    assert np.linalg.norm(english(["", "rain"]), axis=1) == pytest.approx([0, 1])
    assert english([]).shape == (0, 384)


@pytest.mark.parametrize("pooling", ["mean", "cls", "max"])
def test_a_saved_model_is_pooled_as_its_files_say(library, tmp_path, pooling):
    from sentence_transformers import SentenceTransformer

    transformer, mean = library.model[0], library.model[1]
    model = SentenceTransformer(modules=[transformer, type(mean)(384, pooling)])
    model.save(str(tmp_path), create_model_card=False)
    assert is_plain_bert(tmp_path) == (pooling != "max")
    assert cosines(find_encoder(str(tmp_path))(TEXTS[:6]), model.encode(TEXTS[:6])).min() > 0.98
    if pooling == "max":
        run = textkin.neighbors(rows_of(ENGLISH), encoder=tmp_path, k=1)
        assert run.neighbors["neighbor"][8].as_py() == "d14"  # the other text about a password


def test_a_damaged_model_is_named(english, tmp_path):
    for file in filter(lambda file: file.is_file(), english.folder.rglob("*")):
        (copy := tmp_path / file.relative_to(english.folder)).parent.mkdir(exist_ok=True)
        copy.write_bytes(file.read_bytes()[:1_000_000])
    with pytest.raises(InputError, match="Cannot load the encoder in"):
        textkin.neighbors(rows_of(ENGLISH), encoder=tmp_path)
