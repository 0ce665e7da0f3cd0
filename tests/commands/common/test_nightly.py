import textkin


def test_a_week_of_runs(root, sample_rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def night(day, rows):
        return textkin.cluster(rows, config=root / "conf/nightly.toml", output=f"runs/nightly/{day}")

    def clusters(run):
        return {row["id"]: row["cluster"] for row in run.assignments.to_pylist()}

    def topic(row):
        return list(dict.fromkeys(row["label"] for row in sample_rows)).index(row["label"])

    first_rows = [row for row in sample_rows if topic(row) != 0]
    first = night(1, first_rows[1:])
    assert "changes" not in first.tables

    grown = night(2, first_rows)
    assert clusters(first).items() < clusters(grown).items()
    assert grown.changes.drop_columns("name").to_pylist() == [
        {"cluster": clusters(grown)[first_rows[0]["id"]], "change": "grown", "before": 15, "after": 16}
    ]

    same = night(3, first_rows)
    assert (same.counts["tokenized"], same.counts["reused"], same.changes.num_rows) == (0, 128, 0)
    assert (same.assignments, same.tables) == (grown.assignments, grown.tables)

    swapped = night(4, [row for row in sample_rows if topic(row) != 8])
    assert swapped.counts["tokenized"] == 16
    gone = clusters(same)[next(row["id"] for row in sample_rows if topic(row) == 8)]
    assert [(row["cluster"], row["change"]) for row in swapped.changes.to_pylist()] == [
        (gone, "gone"),
        (8, "new"),
    ]
