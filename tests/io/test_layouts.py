"""Files as other programs lay them out, and ordinary files that must not be taken for those."""

import contextlib
import json
import re
import shlex
import uuid
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import orc

from tests.io.conftest import read
from textkin.errors import InputError

TEXTS = [
    "my parcel came late and the box was wet",
    "the courier left it with a neighbour",
    "tracking has not moved for a week",
    "nobody rang the bell before leaving",
    "the app logs me out every hour",
    "my password reset mail never arrives",
    "two step codes are always refused",
    "the account is locked without a reason",
]
LABELS = ["delivery"] * 4 + ["login"] * 4
LABELLED = list(zip(TEXTS, LABELS, strict=True))


def each(template, texts=TEXTS):
    rows = enumerate(zip(texts, LABELS, strict=True), 1)
    return "".join(template.format(n=n, text=text, label=label) for n, (text, label) in rows)


def texts_in(*inputs, **options):
    return [row[1] for row in read(*inputs, **options)]


def labelled_in(*inputs, **options):
    return [row[1:] for row in read(*inputs, **options)]


@pytest.mark.parametrize("suffix", ["txt", "csv", "tsv"])
@pytest.mark.parametrize(
    "line", ["{label}\t{text}\n", "{text}\t{label}\r\n", "{n},{label},{text}\n", '"{text}";{label}\n']
)
def test_a_table_without_a_header_keeps_its_first_row(save, suffix, line):
    assert labelled_in(save(f"a.{suffix}", each(line))) == LABELLED


@pytest.mark.parametrize(
    "line",
    [
        "{n}_!_{label}_!_{text}\n",
        "{text} ||| {label}\n",
        "{label}|{text}\n",
        "{label}\x01{text}\x01\\N\n",
        "__label__{label} {text}\n",
        "{text}\t__label__{label}\n",
        '{{"text": "{text}", "label": "{label}"}}\n',
    ],
)
def test_labelled_lines(save, line):
    assert labelled_in(save("a.txt", each(line))) == LABELLED


@pytest.mark.parametrize("line", ["{label},{text}\n", "{text}\t{label}\n"])
def test_a_labelled_line_may_hold_its_separator(save, line):
    texts = ["one,two\tand three more", *TEXTS[1:]]
    assert labelled_in(save("a.txt", each(line, texts))) == list(zip(texts, LABELS, strict=True))


def test_labelled_lines_under_a_title_or_beside_more_text(save):
    assert labelled_in(save("a.txt", "Tickets\n" + each("{text}\t{label}\n"))) == [
        ("Tickets", None),
        *LABELLED,
    ]
    with pytest.raises(InputError, match="no header, so give --text-column a number"):
        read(save("b.txt", each("{text}\t{label}\tand then {text}\n")))


def test_short_chinese_texts_with_the_label_last(save):
    texts = ["快递太慢", "包装破了", "送错地址", "一直没到", "无法登录", "密码错误", "收不到码", "账号被锁"]
    path = save("a.txt", "".join(f"{text}\t{number // 4}\n" for number, text in enumerate(texts)))
    assert labelled_in(path) == list(zip(texts, "00001111", strict=True))


def test_one_column_whose_first_row_may_be_data_needs_a_word(save):
    texts = ["box was wet", "late, and wet, too", *TEXTS]
    path = save("a.csv", "\n".join(texts))
    with pytest.raises(InputError, match="--no-header"):
        read(path)
    assert texts_in(path, header=False) == texts_in(path, header=False, text=("1",)) == texts


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("Comment", "{text}"),
        ("Remarques", "{text}"),
        ("评论内容", "{text}"),
        ("Topic,What happened", "{label},{text}"),
        ("0,1", "{label},{text}"),
        (",0", "{n},{text}"),
        (",Comment", "{n},{text}"),
        ("Customer complaint", "{text}"),
        ("Day,Story", '"January {n}, 2026",{text}'),
        ("Country,Story,2025,2026", "{label},{text},{n},1{n}"),
        (
            "Timestamp,Please tell us what went wrong.",
            "2026/01/0{n} 9:30:00 AM GMT+1,{text}",
        ),
    ],
)
def test_a_real_header_is_not_taken_for_data(save, header, line):
    assert texts_in(save("a.csv", f"{header}\n" + each(line + "\n"))) == TEXTS


@pytest.mark.parametrize(
    "top",
    [
        'When,Key,Q1\nStart time,Answer key,What went wrong?\n"{""ImportId"":""a""}","{""ImportId"":""b""}",'
        '"{""ImportId"":""QID1""}"\n',
        "When,Key,What went wrong?\n,,Open-Ended Response\n",
        "when,key,story\n时间,编号,内容\n",
    ],
)
def test_a_header_of_several_rows(save, top):
    assert texts_in(save("a.csv", top + each("2026-01-0{n} 10:00,R_{n},{text}\n"))) == TEXTS


def test_a_header_whose_names_span_columns(save):
    top = "Respondent,Started,Ended,Which did you use?,,,,,Why?\n"
    top += ",,,Web,App,Shop,Phone,Mail,Open-Ended Response\n"
    path = save("a.csv", top + each("10{n},2026-01-01,2026-01-02,Web,App,Shop,Phone,Mail,{text}\n"))
    assert texts_in(path) == texts_in(path, text=("Why?",)) == TEXTS


@pytest.mark.parametrize("first", [",Great", "N/A,Fine by me", "five,it came in time", ",is it on its way?"])
def test_a_first_row_with_an_odd_cell_is_data(save, first):
    assert len(read(save("a.csv", f"stars,text\n{first}\n" + each("{n},{text}\n")))) == 9


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("text", ",,,where has my parcel gone?"),
        ("text", "pending,not given,3 or 4,where has my parcel gone?"),
        ("Story", ",,,it came on the wrong day"),
        ("Story", "pending,not given,,it came on the wrong day"),
    ],
)
def test_an_unfinished_first_answer_is_not_part_of_the_header(save, name, first):
    path = save("a.csv", f"day,stars,age,{name}\n{first}\n" + each("2026-01-0{n},{n},3{n},{text}\n"))
    assert texts_in(path) == [first.rpartition(",")[2], *TEXTS]


def test_a_first_answer_of_no_comment_is_not_taken_for_a_header(save):
    with pytest.raises(InputError, match="--no-header"):
        read(save("a.csv", "No comment\n" + each("{text}\n")))


def test_quotes_are_text_in_one_column_that_has_a_bare_one(save):
    texts = [f'"{TEXTS[0]}', *TEXTS[1:5], 'the screen is 5"', 'it says "late" again']
    assert texts_in(save("a.csv", "\n".join(["text", *texts]))) == texts


@pytest.mark.parametrize("separator", "\t,")
def test_quotes_in_two_rows_do_not_swallow_the_rows_between(save, separator):
    texts = [TEXTS[0], f'"{TEXTS[1]}', *TEXTS[2:5], f'{TEXTS[5]}"', *TEXTS[6:]]
    path = save("a.csv", ("label\ttext\n" + each("{label}\t{text}\n", texts)).replace("\t", separator))
    assert texts_in(path) == texts


def test_real_line_breaks_survive_beside_commas_and_stray_quotes(save):
    assert texts_in(save("a.csv", 'id,text\n1,"Hello\nThanks, Ann"\n2,b\n3,c\n'))[0] == "Hello\nThanks, Ann"
    assert texts_in(save("a.tsv", 'id\ttext\n1\t"two\nlines"\n2\t"Hi" she said\n3\t"open\n4\tshut\n')) == [
        *("two\nlines", '"Hi" she said', '"open', "shut")
    ]


def test_real_line_breaks_survive_beside_tabs(save):
    assert texts_in(save("a.tsv", 'id\ttext\n1\t"Yours,\n\tAnn"\n2\tb\n3\tc\n')) == [
        "Yours,\n\tAnn",
        "b",
        "c",
    ]


def test_one_line_that_reads_as_a_row_does_not_undo_a_files_quotes(save):
    texts = ["it cost\n1,000 yuan", "two\nlines", "and\nmore"]
    assert (
        texts_in(save("a.csv", "id,text\n" + "".join(f'{n},"{text}"\n' for n, text in enumerate(texts))))
        == texts
    )


def test_csv_as_spark_escapes_it(save):
    rows = [r'1,"it says \"late\", again"', r"2,C:\temp", r'3,"a 5\""', r'4,"a\\b, c"']
    assert texts_in(save("a.csv", "\n".join(["id,text", *rows]))) == [
        *('it says "late", again', r"C:\temp", 'a 5"', r"a\b, c")
    ]
    assert texts_in(save("b.csv", 'id,text\n1,"C:\\"\n2,b\n')) == ["C:\\", "b"]


@pytest.mark.parametrize("options", [{}, {"text": ("Account",)}])
@pytest.mark.parametrize("separator", "\t,|")
def test_a_table_in_a_txt_file(save, separator, options):
    content = "Ref\tDesk\tAccount\n" + each("{n}\t{label}\t{text}\n")
    assert texts_in(save("a.txt", content.replace("\t", separator)), **options) == TEXTS


@pytest.mark.parametrize(
    "lines",
    [
        [f"{text}\tand then {other}" for text, other in zip(TEXTS, reversed(TEXTS), strict=True)],
        [TEXTS[0].replace(" ", "\t", 1), *TEXTS[1:]],
        [f"\t{text}" for text in TEXTS],
        [f"Hello, {text}" for text in TEXTS],
        [f"{('Ann', 'Bob', 'Eve')[n % 3]}: {text}" for n, text in enumerate(TEXTS)],
        [f"{('US', 'UK', 'EU')[n % 3]} {text}" for n, text in enumerate(TEXTS)],
        [f"2026-01-01 10:00:0{n},123 ERROR {text}" for n, text in enumerate(TEXTS)],
        [f"<p>{text}</p>" for text in TEXTS],
        [f"@help {text} -- thanks" for text in TEXTS],
        ["text", "From here on it is all text", *TEXTS],
        [f"{n % 2 + 4},{n + 10} € for {text}" for n, text in enumerate(TEXTS)],
        ['{"error": 1} is all that I get', *TEXTS],
        [*TEXTS * 2, "---", *TEXTS * 2, "***", *TEXTS],
        ["Answers", "=======", *TEXTS * 4, "-------"],
    ],
)
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_plain_lines_stay_whole(save, lines, gap):
    assert texts_in(save("a.txt", gap.join(lines))) == lines


@pytest.mark.parametrize(
    ("top", "record"),
    [
        ("", "TY  - JOUR\nAU  - Ann\nAU  - Bob\nTI  - Case {n}\nAB  - {text}\nER  - \n"),
        ("", "PMID- {n}\nTI  - Case {n}\nAB  - {text}\nFAU - Ann\n\n"),
        ("FN Export\nVR 1.0\n", "PT J\nAU Ann\n   Bob\nTI Case {n}\nID {label}\nAB {text}\nER\n\n"),
        ("", "RT Journal Article\nT1 Case {n}\nAB {text}\nYR 2026\n\n"),
        ("", "%0 Journal Article\n%T Case {n}\n%X {text}\n\n"),
        ("", "Title-题名: Case {n}\r\nAuthor-作者: Ann\r\nSummary-摘要: {text}\r\n\r\n"),
        ("", "{{Reference Type}}: Article\n{{Title}}: Case {n}\n{{Abstract}}: {text}\n\n"),
        ("", "________\n\nTitle: Case {n}\n\nAuthor: Ann\n\nAbstract: {text}\n\n"),
        ("", "From: Ann\nSubject: Case {n}\nDate: Monday\n\n{text}\n\n"),
        ("", "From ann@example.org Mon Jan  5 10:00:00 2026\nFrom: Ann\nSubject: Case {n}\n\n{text}\n\n"),
    ],
)
def test_records_give_their_title_and_abstract(save, top, record):
    assert texts_in(save("a.txt", top + each(record))) == [
        f"Case {n}\n\n{text}" for n, text in enumerate(TEXTS, 1)
    ]


def test_a_wrapped_field_is_whole_and_any_field_can_be_named(save):
    record = "Ticket: {n}\nDesk: {label}\nStory: {text}\nand so on\n\n"
    path = save("a.txt", each(record).replace("and so on", "Note: more", 1))
    rows = read(path, id="Ticket", label="Desk")
    assert rows[:2] == [
        ("1", f"{TEXTS[0]}\nNote: more", "delivery"),
        ("2", f"{TEXTS[1]}\nand so on", "delivery"),
    ]


def test_iramuteq(save):
    path = save("a.txt", each("**** *desk_{label} *n_{n}\n{text}\n\nThat is all.\n"))
    assert labelled_in(path, label="desk") == [(f"{text}\n\nThat is all.", label) for text, label in LABELLED]


def test_mail_is_decoded_and_its_attachments_left_out(save):
    mail = (
        "From a@example.org Mon Jan  5 10:00:00 2026\nSubject: =?utf-8?q?d=C3=A9lai?=\n"
        'Content-Type: multipart/mixed; boundary="b"\n\n--b\nContent-Type: text/plain; charset=iso-8859-1\n'
        "Content-Transfer-Encoding: quoted-printable\n\ncolis ab=EEm=E9\n>From here\n--b\n"
        "Content-Type: image/png\nContent-Transfer-Encoding: base64\n\nAAAA\n--b--\n\n"
    )
    assert texts_in(save("a.mbox", mail * 2)) == ["délai\n\ncolis abîmé\nFrom here"] * 2


@pytest.mark.parametrize(
    ("record", "layout"),
    [
        ("@article{{k{n},\n  title = {{{text}}}\n}}\n", "BibTeX"),
        ("<doc>\n<content>{text}</content>\n</doc>\n", "XML"),
        ("{text}\nand more\n-----\n", "records of several lines"),
        (
            "Ann\nCase {n}\n(2026)\nPress\nLyon\nDOI: {n}\nABSTRACT: {text}\nSOURCE: Index\n\n",
            "--format records",
        ),
    ],
)
def test_other_layouts_are_named_and_can_be_read_as_lines(save, record, layout):
    path = save("a.txt", each(record))
    with pytest.raises(InputError, match=f"{layout}.*--format txt"):
        read(path)
    assert len(read(path, format="txt")) == len(each(record).replace("\n\n", "\n").splitlines())


def test_two_blank_lines_end_a_record_of_paragraphs(save):
    path = save("a.txt", each("Case {n}\n\n{text}\n\n\n"))
    assert texts_in(path, format="records") == [f"Case {n}\n\n{text}" for n, text in enumerate(TEXTS, 1)]


def test_a_table_whose_rows_end_with_a_separator(save):
    assert texts_in(save("a.txt", "PT\tAB\tPY\n" + each("J\t{text}\t2026\t\n"))) == TEXTS


@pytest.mark.parametrize("gap", ["\n", "=====\n"])
def test_records_without_tags(save, gap):
    path = save("a.txt", each("{text}\nand more\n" + gap))
    assert texts_in(path, format="records") == [f"{text}\nand more" for text in TEXTS]


@pytest.mark.parametrize("keywords", ["{label}", "TOPIC {n}; {label}", ""])
def test_a_column_called_id_that_holds_no_ids(save, keywords):
    path = save("a.tsv", "ID\tAB\n" + each(keywords + "\t{text}\n"))
    assert [row[:2] for row in read(path, text=("AB",))] == [
        (f"a.tsv:{n}", t) for n, t in enumerate(TEXTS, 1)
    ]
    assert read(path, text=("AB",), id="ID")[0][0] != "a.tsv:1"


def test_every_name_that_an_error_offers_is_accepted(save):
    names = [
        "Thinking back over the year, " * 5 + "why?",
        'What\'s "wrong",\nand\xa0where?\u200b',
        "Who's there?",
    ]
    header = ",".join('"{}"'.format(name.replace('"', '""')) for name in names)
    path = save("a.csv", f"{header}\n" + each("{text} 0,{text} 1,{text} 2\n"))
    with pytest.raises(InputError) as raised:
        read(path)
    offered = shlex.split(str(raised.value).partition("one of: ")[2])
    assert [texts_in(path, text=(name[:-1],))[0] for name in offered] == [f"{TEXTS[0]} {n}" for n in range(3)]


NESTED = [
    {"data": {"key": n, "text": text}, "rule": {"tags": [label]}, "replies": [{"body": text}, {"body": "ok"}]}
    for n, (text, label) in enumerate(LABELLED)
]


def test_nested_fields(save, tmp_path):
    pq.write_table(pa.Table.from_pylist(NESTED), tmp_path / "a.parquet")
    uneven = [NESTED[0] | {"data": NESTED[0]["data"] | {"key": "0"}}, *NESTED[1:]]
    wrapped = {"took": "1 ms", "hits": {"users": [{"name": "Ann"}], "hits": NESTED}}
    saved = save("a.json", json.dumps(wrapped)), save("a.jsonl", "\n".join(map(json.dumps, uneven)))
    for source in (NESTED, tmp_path / "a.parquet", *saved):
        rows = read(source, text=("Data.Text",), id="data.key", label="rule.tags")
        assert rows == [(str(n), *pair) for n, pair in enumerate(LABELLED)]
    assert texts_in(saved[1], text=("replies.body",))[0] == f"{TEXTS[0]}\n\nok"
    for options in ({}, {"text": ("data",)}, {"text": ("data.body",)}):
        with pytest.raises(InputError, match=re.escape("'data.text'")):
            read(tmp_path / "a.parquet", **options)


def test_a_repeated_name_takes_all_its_copies(save):
    path = save("a.csv", "Key,Comment,Labels,Comment,Labels\nK-1,first,,second,login\n")
    assert read(path, id="Key", text=("Comment",), label="Labels") == [("K-1", "first\n\nsecond", "login")]
    assert texts_in(path, text=("Comment (2)",)) == ["second"]


def test_a_label_merged_over_rows_belongs_to_each(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.merge_range(0, 1, 1, 2, "A title")
        sheet.write_row(2, 1, ["label", "text"])
        sheet.merge_range(3, 1, 6, 1, "delivery")
        sheet.merge_range(7, 1, 11, 1, "login")
        sheet.write_column(3, 2, TEXTS)
    assert labelled_in(tmp_path / "a.xlsx") == LABELLED


def test_an_opendocument_sheet_with_merged_labels(tmp_path):
    def cell(text, rows=1):
        spans = f'office:value-type="string" table:number-rows-spanned="{rows}"'
        return f"<table:table-cell {spans}><text:p>{text}</text:p></table:table-cell>"

    labels = ["<table:covered-table-cell/>" if n % 4 else cell(label, 4) for n, label in enumerate(LABELS)]
    cells = zip(["text", *TEXTS], [cell("label"), *labels], strict=True)
    rows = "".join(f"<table:table-row>{cell(text)}{label}</table:table-row>" for text, label in cells)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table {spaces} table:name="one">{rows}</table:table>')
    assert labelled_in(tmp_path / "a.ods") == LABELLED


@pytest.mark.parametrize("name", ["part-0.json", "part-0.csv", "000000_0", "000001_0", "000002_0"])
def test_partitions_of_any_format(save, tmp_path, name):
    for label in ("delivery", "login"):
        table = pa.table({"text": [text for text, own in LABELLED if own == label]})
        lines = {
            "part-0.json": map(json.dumps, table.to_pylist()),
            "part-0.csv": ["text", *table[0].to_pylist()],
        }
        path = save(f"t/label={label}/{name}", "\n".join(lines.get(name, table[0].to_pylist())))
        if write := {"000001_0": pq.write_table, "000002_0": orc.write_table}.get(name):
            write(table, str(path))
        for clutter in ("_committed_12", "_started_12", "_SUCCESS"):
            save(f"t/label={label}/{clutter}", "{}")
    assert labelled_in(tmp_path / "t") == labelled_in(tmp_path / "t" / "*" / "*") == LABELLED


@pytest.mark.parametrize("name", ["a.orc", "a.orc.gz"])
def test_orc_is_read_packed_or_not_and_refused_if_cut_short(save, name):
    orc.write_table(pa.table({"text": TEXTS}), sink := pa.BufferOutputStream())
    content = sink.getvalue().to_pybytes()
    assert [text for _, text, _ in read(save(name, content))] == TEXTS
    with pytest.raises(InputError, match="check that it is whole"):
        read(save(name, content[:-30]))


@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/v1.metadata.json", ".hoodie/0.commit"])
@pytest.mark.parametrize("named", ["", "t", "t/data/*/*.parquet", "t/data/day=1"])
def test_a_table_with_a_log_is_not_read_as_files(save, tmp_path, log, named):
    save(f"t/{log}", "{}")
    pq.write_table(pa.table({"text": TEXTS}), save("t/data/day=1/a.parquet", ""))
    with pytest.raises(InputError, match="table:NAME"):
        read(tmp_path / named)


def test_a_folder_of_lists_is_not_read_as_a_document_a_file(save, tmp_path):
    for name in ("train.txt", "test.txt"):
        save(name, each("{text}\t{label}\n"))
    with pytest.raises(InputError, match=r"many documents each.*\*\.txt"):
        read(tmp_path)
    assert (len(read(tmp_path / "*.txt")), len(read(tmp_path, format="txt"))) == (16, 2)


@pytest.mark.parametrize("pattern", ["file:{}/*.csv", "file://{}/*.csv", "~/*.csv"])
def test_a_pattern_in_any_local_address(save, tmp_path, monkeypatch, pattern):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("b.csv", "a.csv"):
        save(name, f"text\n{name}\n")
    assert texts_in(pattern.format(tmp_path)) == ["a.csv", "b.csv"]


def test_format_beats_the_suffix(save, tmp_path):
    pq.write_table(pa.table({"text": TEXTS}), tmp_path / "a.bin")
    assert texts_in(tmp_path / "a.bin", format="parquet") == TEXTS
    assert texts_in(save("in/a.dat", "text\n" + each("{text}\n")).parent, format="csv") == TEXTS


def test_uuids_and_views(tmp_path):
    ids = [uuid.UUID(int=n << 70) for n in range(8)]
    views = pa.array(TEXTS, pa.string_view())
    for kind in (pa.uuid(), pa.binary(16)):
        column = pa.array([each.bytes for each in ids], pa.binary(16)).cast(kind)
        table = pa.table({"id": column, "body": views, "more": pa.StructArray.from_arrays([views], ["a"])})
        pq.write_table(table, tmp_path / "a.parquet")
        for source in (table, tmp_path / "a.parquet"):
            assert [row[:2] for row in read(source, keep=("all",))] == list(
                zip(map(str, ids), TEXTS, strict=True)
            )


@settings(max_examples=300)
@given(
    st.sampled_from([None, "records", "csv", "mbox", "json"]),
    st.booleans(),
    st.lists(
        st.sampled_from(
            [
                *'\n\n\n\t,|" 1[]',
                "\n\n",
                "a b c",
                "TY  - ",
                "\nAB ",
                "\nER\n",
                "\nName: ",
                "**** *a",
                "\n---\n",
                "__label__",
            ]
        ),
        max_size=40,
    ),
)
def test_no_layout_crashes_a_parser(tmp_path, format, header, parts):
    (path := tmp_path / "a.txt").write_text(content := "".join(parts))
    with contextlib.suppress(InputError):
        assert len(read(path, format=format, header=header)) <= len(content)
