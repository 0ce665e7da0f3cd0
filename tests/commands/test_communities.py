import gzip
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import textkin
from textkin.errors import InputError

EDGES = [*combinations("abcde", 2), *combinations("efghi", 2), ("x", "y")]
GROUPS = {-1: set("xy"), 0: set("abcde"), 1: set("efghi")}


def groups_of(run):
    groups = {}
    for row in run.table("assignments").to_pylist():
        groups.setdefault(row["cluster"], set()).add(row["id"])
    return groups


def lines(pattern):
    return "".join(pattern.format(*edge, row=row) for row, edge in enumerate(EDGES))


def run_on(tmp_path, text, name="graph.txt", encoding="utf-8"):
    content = text.encode(encoding)
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return textkin.communities(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.edges", lines("{} {}\n")),
        ("g.txt", "# Nodes: 11\n# FromNodeId\tToNodeId\n" + lines("  {}   {}  1e-3 \r\n\r\n")),
        ("g.tsv.gz", lines("{}\t{}\t2\n")),
        ("g.csv", "\ufeffSource,Target\n" + lines("{}, {}\n,\n")),
        ("g.csv", "Links of May\n\nfrom;to;weight\n" + lines("{};{};0,5\n")),
        ("g.csv", "Links of May,,\nleft,right,strength\n" + lines('"{}","{}",1\r')),
        ("g.csv", "gene1,gene2\n" + lines("{},{}\n")),
        ("g.csv", "Id,Weight,Target,Source,Type\n" + lines("7,1,{},{},Undirected\n")),
        ("g.jsonl", lines('{{"source": "{}", "target": "{}"}}\n')),
        ("g.txt", "#my graph\n" + lines("{} {}\n")),
        ("g.txt", lines("{}，{}\n")),
        ("networkx.txt", lines("{} {} {{}}\n")),
        ("networkx.txt", lines("{}\t{}\t{{'kind': 'x', 'weight': 0.5}}\n") + "a\tx\t{'weight': 0}\n"),
        ("r.csv", '"","V1","V2"\n' + lines('"{row}","{}","{}"\n')),
        ("pandas.csv", ",u,v,w\n" + lines("{row},{},{},2\n")),
        ("pandas.csv", ",v,w\n" + lines("{},{},2\n")),
        ("pandas.csv", "0,1\n" + lines("{},{}\n")),
        ("g.csv", "source,target,timestamp\n" + lines("{},{},{row}\n")),
        ("g.mtx", "%%MatrixMarket matrix coordinate pattern general\n%mine\n11 11 21\n" + lines("{} {}\n")),
    ],
    ids=range(19),
)
def test_edge_lists_as_people_save_them(tmp_path, name, text):
    run = run_on(tmp_path, text, name)
    assert (groups_of(run), run.counts["edges"]) == (GROUPS, len(EDGES))


def test_row_numbers_are_neither_vertices_nor_weights(tmp_path):
    frame = pd.DataFrame(combinations(range(1, 5), 2), columns=["u", "v"], index=[0, 9, 7, 8, 5, 6])
    frame.to_csv(tmp_path / "g.csv")
    frame.to_excel(tmp_path / "g.xlsx", engine="xlsxwriter")
    frame.to_parquet(tmp_path / "g.parquet")
    for source in (*tmp_path.iterdir(), pd.read_csv(tmp_path / "g.csv"), np.array(frame)):
        run = textkin.communities(source)
        assert (groups_of(run), run.counts["edges"], run.metrics["weighted"]) == ({0: set("1234")}, 6, False)


def test_an_edge_may_look_like_a_header_and_a_header_like_an_edge(tmp_path):
    run = run_on(tmp_path, "by from\nby to\nfrom to\nto in\n")
    assert (run.counts["edges"], run.notes) == (4, [])
    assert "first row (user, friend)" in run_on(tmp_path, "user,friend\n" + lines("{},{}\n")).notes[0]


def test_a_run_of_neighbours_serves_unless_it_holds_distances(sample):
    assert textkin.communities(textkin.neighbors(sample, k=5)).counts["clusters"] >= 9
    with pytest.raises(InputError, match="holds distances"):
        textkin.communities(textkin.neighbors(sample, k=5, similarity="euclidean"))


def test_tables_and_workbooks(tmp_path):
    frame = pd.DataFrame(EDGES, columns=["u", "v"])
    frame.to_parquet(tmp_path / "g.parquet")
    with xlsxwriter.Workbook(tmp_path / "g.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for row, edge in enumerate(EDGES):
            sheet.write_row(row, 0, [*edge, 1.5])
    for source in (frame, EDGES[::-1], tmp_path / "g.parquet", tmp_path / "g.xlsx"):
        run = textkin.communities(source)
        assert (groups_of(run), run.counts["edges"]) == (GROUPS, len(EDGES))


@pytest.mark.parametrize(
    "names", [["New York", "Le Havre", "北京"], ["007", "1e5", "7"], ["#a", "#b", "%c"], ["n1", "n2", "n3"]]
)
def test_names_stay_as_typed(tmp_path, names):
    text = "".join(f"{a}\t{b}\n" for a, b in combinations(names, 2))
    run = run_on(tmp_path, text, encoding="utf-16")
    assert (groups_of(run), run.counts["edges"]) == ({0: set(names)}, 3)


def test_a_file_in_many_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr("textkin.io.edges.cells._CHUNK_CHARACTERS", 20)
    assert groups_of(run_on(tmp_path, lines("{},{},1\n"))) == GROUPS
    with pytest.raises(InputError, match=":22 has the weight '-1'"):
        run_on(tmp_path, lines("{},{},1\n") + "a,b,-1\n")


def test_loops_repeats_zeros_and_half_rows_are_accounted_for(tmp_path):
    run = run_on(tmp_path, lines("{},{},1\n") + "z,z,1\nb,a,1\na,x,0\nlonely\n")
    assert groups_of(run) == GROUPS | {-1: set("xyz")}
    assert run.rejects["source"].to_pylist() == [f"{tmp_path}/graph.txt:25"]
    assert all(
        words in " ".join(run.notes) for words in ("1 self-loop", "1 repeated edge", "1 edge of weight 0")
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a b 1\nb c -2\n", ":2 has the weight '-2'; drop or rescale negative"),
        ("a b 1\nb c nan\n", ":2 has the weight 'nan'"),
        ("a b 1\nb c 1e999\n", ":2 has the weight '1e999'"),
        ("a b 1\nb c\n", ":2 has no weight"),
        ("a\tb\t1,500\nb\tc\t2\n", "the weight '1,500'"),
        ("a b 1 2\n", "2 or 3 columns, not 4"),
        ("a\nb\n", "2 or 3 columns, not 1"),
        ("source,target\n", "no edges"),
        ("", "no edges"),
        ("source,target,distance\na,b,3\n", "turn it into a similarity"),
        ('*Vertices 2\n1 "a"\n2 "b"\n*Edges\n1 2\n', "Pajek"),
    ],
)
def test_bad_edges_get_one_message(tmp_path, cli, text, message):
    (tmp_path / "g.txt").write_text(text)
    status, _, errors = cli("communities", tmp_path / "g.txt")
    assert (status, errors.count("\n")) == (2, 1)
    assert message in errors


def test_the_command_line(tmp_path, cli):
    (path := tmp_path / "g.txt").write_text(lines("{} {}\n"))
    _, output, _ = cli("communities", path, "--min-size", 2, "--export", tmp_path / "g.csv")
    assert "3 groups" in output
    assert len(pd.read_csv(tmp_path / "g.csv")) == 12
    assert "0 groups" in cli("communities", path, "--min-size", 9)[1]


def test_groups_keep_their_ids_after_previous():
    first = textkin.communities(EDGES)
    run = textkin.communities([*EDGES[10:], *combinations("klmnopq", 2)], previous=first)
    assert groups_of(run) == {-1: set("xy"), 1: set("efghi"), 2: set("klmnopq")}
    assert (run.metrics["new_clusters"], run.metrics["vanished_clusters"]) == ([2], [0])


def test_a_spark_dataframe(spark_master):
    from pyspark.sql import SparkSession

    frame = SparkSession.builder.getOrCreate().createDataFrame(pd.DataFrame(EDGES, columns=["src", "dst"]))
    assert groups_of(textkin.communities(frame)) == GROUPS


def test_yeast_complexes(data):
    complexes = (data / "graphs/yeast.communities").read_text().splitlines()
    truth = [{"id": name, "label": str(row)} for row, line in enumerate(complexes) for name in line.split()]
    scores = textkin.evaluate(textkin.communities(data / "graphs/yeast.edges"), truth=truth)
    assert scores["f"] >= 0.74
    assert scores["reverse_f"] >= 0.62
