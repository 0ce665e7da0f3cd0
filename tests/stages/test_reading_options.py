"""The reading options reach every input, none is ignored, and the summary says what was read."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import textkin
from textkin import InputError

TEXTS = ["ripe apples and pears", "sweet apples in baskets", "new brakes and wheels", "worn brakes and tyres"]
LABELS = ["fruit", "fruit", "cars", "cars"]


@pytest.fixture
def files(tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(TEXTS))
    (tmp_path / "a.csv").write_text(
        "\n".join(["Key,Body,Desk", *map("{},{},{}".format, "1234", TEXTS, LABELS, strict=True)])
    )
    (tmp_path / "a.dat").write_text("\n".join(map("{}\t{}".format, LABELS, TEXTS, strict=True)))
    pq.write_table(pa.table({"text": TEXTS, "Desk": LABELS}), tmp_path / "a.parquet")
    return tmp_path


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.csv", {"sheet": "one"}, "--sheet does not apply to input that is CSV"),
        ("a.parquet", {"encoding": "gbk"}, "--encoding does not apply"),
        ("a.parquet", {"header": False}, "--no-header does not apply"),
        ("a.txt", {"text_column": "Body"}, "has no column 'Body'"),
        ("a.txt", {"id_column": "Key"}, "drop --id-column"),
        (None, {"format": "csv"}, "--format does not apply"),
    ],
)
def test_an_option_with_no_use_is_refused(files, name, options, message):
    with pytest.raises(InputError, match=message):
        textkin.vectorize(files / name if name else TEXTS, **options)


@pytest.mark.parametrize("command", [textkin.communities, textkin.concepts])
def test_lists_of_edges_and_terms_refuse_it_too(tmp_path, command):
    (path := tmp_path / "a.txt").write_text("bank loan\nloan rate\n")
    (wordnet := tmp_path / "wordnet.xml").touch()
    with pytest.raises(InputError, match="--sheet does not apply"):
        command(path, sheet="one", **({"wordnet": wordnet} if command is textkin.concepts else {}))


def test_an_option_for_the_queries_is_only_noted(files):
    run = textkin.neighbors(files / "a.parquet", query=files / "a.txt", encoding="utf-8")
    assert "--encoding does not apply to input that is Parquet." in run.notes


def test_spark_reads_a_layout_as_the_driver_does(files, master):
    run = textkin.vectorize(files / "a.dat", format="tsv", master=master)
    assert run.counts["documents"] == 4
    assert run.metrics["input"][0]["columns"] == {"texts": ["2"], "vectors": [], "ids": [], "labels": ["1"]}


def test_an_option_need_only_serve_one_input(files):
    assert textkin.vectorize(files / "a.csv", files / "a.txt", text_column="Body").counts["documents"] == 8
    assert textkin.vectorize(files / "a.parquet", files / "a.txt", encoding="utf-8").counts["documents"] == 8


def test_the_summary_starts_with_what_was_read(cli, files):
    assert cli("vectorize", files / "a.csv", "--id-column", "key")[1].splitlines()[0] == (
        "Read 4 rows (CSV, UTF-8): texts from 'Body', ids from 'Key'."
    )
    assert cli("vectorize", files / "a.txt")[1].startswith("Read 4 rows (a text on each line, UTF-8).\n")


def test_a_graph_says_what_was_read_and_refuses_an_idle_option(cli, tmp_path):
    (path := tmp_path / "edges.csv").write_text("source,target\nZoé,René\nRené,Hélène\nZoé,\n", "cp1252")
    assert cli("communities", path)[1].startswith("Read 3 rows (an edge on each line, cp1252).\n")
    (path := tmp_path / "edges.json").write_text('[{"source": "a", "target": "b"}]')
    with pytest.raises(InputError, match="--no-header does not apply"):
        textkin.communities(path, header=False)


def test_quotes_that_may_be_stray_are_pointed_out(tmp_path):
    (path := tmp_path / "a.csv").write_text('text\n{}\n"{}\n{}"\n{}\n'.format(*TEXTS))
    assert any("one document of line 3 and" in note for note in textkin.vectorize(path, min_df=1).notes)


def test_missing_labels_list_the_columns_even_those_not_read(files):
    with pytest.raises(InputError, match="--label-column one of: 'Desk'"):
        textkin.train(files / "a.parquet")


def test_a_model_of_numbered_columns_trains_predicts_and_is_scored(files):
    (config := files / "job.toml").write_text('format = "tsv"\nheader = false\n')
    model = textkin.train(
        files / "a.dat", config=config, text_column="2", label_column="1", classifier="bayes"
    )
    run = textkin.predict(files / "a.dat", model=model, config=config)
    assert textkin.evaluate(run, truth=files / "a.dat", config=config)["accuracy"] == 1
    for name, options in (("a.txt", {}), ("a.txt", {"format": "csv", "header": False}), ("a.csv", {})):
        assert (
            textkin.predict(files / name, model=model, **options).predictions["label"].to_pylist() == LABELS
        )


def test_no_header_keeps_a_first_edge_that_reads_as_one(tmp_path):
    (path := tmp_path / "edges.dat").write_text("source,target\na,b\nb,c\na,c\n")
    counts = [textkin.communities(path, format="csv", header=header).counts for header in (True, False)]
    assert [each["documents"] for each in counts] == [3, 5]


@pytest.mark.parametrize("text", ["la société répond", "it doesn’t work", "今天的股票市场"])
def test_double_encoding_is_named(text):
    clean = [text, "« un été\xa0» à\xa0São Paulo, NÃO, âme, déjà…\xa0»"]
    garbled = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in text.encode())
    assert not any("double encoding" in note for note in textkin.vectorize(clean, min_df=1).notes)
    notes = textkin.vectorize([*clean, garbled], min_df=1).notes
    assert any("double encoding (Ã© for é) in 1 document, such as '2'" in note for note in notes)
