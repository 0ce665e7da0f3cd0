import json

import pyarrow as pa
import pytest

import textkin
from textkin import InputError


@pytest.mark.parametrize("similarity", ["cosine", "mcs", "euclidean", "manhattan", "minkowski"])
def test_parts_add_up_to_the_stored_score(sample, similarity):
    run = textkin.neighbors(
        sample, similarity=similarity, p=3, beta=0.3, window=2, edge_weight="association", k=1
    )
    for row in run.neighbors.to_pylist()[::30]:
        explained = textkin.explain(run, row["id"], row["neighbor"])
        assert explained["score"] == row["score"]
        assert sum(part["part"] for part in explained["parts"]) == pytest.approx(row["score"], rel=1e-12)


def test_the_common_subgraph_is_directed_and_ends_with_the_sentence(cli, tmp_path):
    texts = ["Cats chase the mice. Dogs chase cats.", "Cats chase mice, the cats chase dogs."]
    textkin.neighbors(texts, similarity="mcs", output=tmp_path)
    explained = json.loads(cli("explain", tmp_path, "0", "1", "--json")[1])
    edges = {tuple(part["words"]): part["part"] for part in explained["parts"] if len(part["words"]) == 2}
    # Each graph has four edges. The second has cats -> chase twice.
    assert edges == {("chase", "mice"): 0.5 / 4, ("cats", "chase"): 0.5 / 2 / 4}
    assert explained["score"] == 0.5 + 0.1875

    output = cli("explain", tmp_path, "0", "1", "--top", 1)[1]
    assert "5 nodes and 2 edges" in output
    assert "chase -> mice" in output
    assert "(4 more)" in output


def test_a_query_may_have_the_id_of_a_document():
    run = textkin.neighbors(["red apples", "green pears"], query=["green tea"], min_df=1)
    assert [part["words"] for part in textkin.explain(run, "0", "1")["parts"]] == [["green"]]
    assert "share no term" in str(textkin.explain(run, "0", "0"))


def test_a_run_without_a_measure_is_explained_by_cosine():
    run = textkin.vectorize(["red apples", "red apples", "red wine"])
    assert textkin.explain(run, "0", "1")["score"] == 1


def test_what_cannot_be_explained_is_named():
    with pytest.raises(InputError, match="no document 'x'; give one of its ids, such as '0'"):
        textkin.explain(textkin.neighbors(["red apples", "red wine"]), "0", "x")
    run = textkin.neighbors(pa.table({"id": ["a", "b"], "v": [[1.0], [2.0]]}), vector_column="v")
    with pytest.raises(InputError, match="without --vector-column"):
        textkin.explain(run, "a", "b")
