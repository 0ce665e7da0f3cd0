"""How well `textkin cluster` sorts short texts, and texts with boilerplate around them.

Every figure is NMI with the class count given. The wrappers are model-written.
"""

import html
import random
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks import harness
from benchmarks.clustering import SEEDS, class_count, fit

SHARES = (0.05, 0.3, 1)
FOOTERS = {
    "en": "This e-mail may contain privileged material. If it was not meant for you, tell us and destroy it.",
    "fr": "Ce courriel peut être confidentiel. S'il ne vous est pas destiné, détruisez-le.",
    "zh": "本邮件可能含有保密信息，如您并非指定收件人，请通知我们并将其删除。",
}
HEADERS = {
    "en": "Received through the web portal on {}\nDesk: {}\n",
    "fr": "Reçu par le portail client le {}\nGuichet : {}\n",
    "zh": "通过客户门户网站收到，日期：{}\n受理窗口：{}\n",
}
PAGE = (
    '<!DOCTYPE html><html lang="en"><head><style>p.MsoNormal {{margin: 0}}</style>'
    "<!--[if gte mso 9]><xml><o:shapedefaults/></xml><![endif]--></head>"
    "<body><p class=MsoNormal>{}<o:p></o:p></p></body></html>"
)
WRAPPERS: dict[str, Callable[[str, str, random.Random], str]] = {
    "footer": lambda text, language, _: f"{text}\n\n{FOOTERS[language]}",
    "header": lambda text, language, chance: (
        HEADERS[language].format(
            f"2026-{chance.randint(1, 12)}-{chance.randint(1, 28)}", chance.randint(1, 9)
        )
        + text
    ),
    "Office HTML": lambda text, *_: PAGE.format(html.escape(text)),
}


def wrapped(table: pa.Table, language: str, wrapper: str, share: float) -> pa.Table:
    chance, wrap = random.Random(0), WRAPPERS[wrapper]
    texts = [
        wrap(text, language, chance) if chance.random() < share else text
        for text in table["text"].to_pylist()
    ]
    return table.drop_columns("text").append_column("text", pa.array(texts))


def nmi(table: pa.Table, seeds: tuple[int, ...]) -> float:
    return float(np.mean([fit(table, clusters=class_count(table), seed=seed)[1] for seed in seeds]))


def main() -> None:
    banking, stackoverflow = map(harness.load_corpus, ("banking", "stackoverflow"))
    short = {
        "banking, its test split": banking.filter(pc.field("split") == "test"),
        "banking": banking,
        "stackoverflow, 5,000 at random": stackoverflow.take(
            np.random.default_rng(0).permutation(20_000)[:5_000]
        ),
        "stackoverflow": stackoverflow,
    }
    rows = [[name, class_count(table), nmi(table, SEEDS)] for name, table in short.items()]
    harness.print_table("Short texts, the mean of three seeds", ["corpus", "classes", "NMI"], rows)

    rows = []
    for name, language in (("banking", "en"), ("headlines", "zh"), ("lemonde", "fr")):
        table = harness.load_corpus(name)
        clean = nmi(table, (0,))
        for wrapper in WRAPPERS:
            rows.append(
                [
                    name,
                    wrapper,
                    clean,
                    *(nmi(wrapped(table, language, wrapper, share), (0,)) for share in SHARES),
                ]
            )
    header = ["corpus", "wrapper", "clean", *(f"on {share:.0%}" for share in SHARES)]
    harness.print_table("With boilerplate on a share of the texts", header, rows)
