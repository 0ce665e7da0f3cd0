"""Texts that say nothing, such as "no comment", "nan" and "RAS". They belong in no topic."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Bools, Ints, sum_rows
from textkin.text.analyzer import FUNCTION_MARK, Analyzer
from textkin.text.languages import BUILT_IN
from textkin.text.negation import negated_terms

# A term's role. A text says nothing if it has no CONTENT, and any FILLER comes with a VOID.
CONTENT, FUNCTION, FILLER, VOID = range(4)

_VOID = """
nan na n null nil none nothing no not nope idk dunno unknown unsure blank deleted removed redacted undefined
don't dont can't cannot thanks thank thx tbd xx xxx asdf
ras néant rien aucun aucune pas non sans merci vide nsp supprimé
无 没 没有 不 不是 暂无 未 空 略 无可奉告 不详 未知 谢谢 感谢 没什么 没啥"""
_FILLERS = """
comment add further additional know idea opinion applicable answer suggestion feedback remark sure
particular special specific moment think mind
commentaire ajouter signaler sais savoir avis remarque idée particulier spécial objet
意见 建议 评论 评价 补充 回答 填写 内容 清楚 用户 暂时 想法 好说"""


def roles_of(terms: pa.ChunkedArray, analyzer: Analyzer) -> Ints:
    roles = np.full(len(terms), CONTENT, np.int8)
    if analyzer.pretokenized:
        return roles
    roles[np.asarray(pc.starts_with(terms, FUNCTION_MARK))] = FUNCTION
    fillers, voids = (_terms_of(words, analyzer) for words in (_FILLERS, _VOID))
    voids = pa.concat_arrays([voids, negated_terms(voids), negated_terms(fillers)])
    for role, listed in ((FILLER, fillers), (VOID, voids)):
        is_listed = np.asarray(pc.is_in(terms, listed))
        roles[is_listed & ((roles == CONTENT) | (role == VOID))] = role
    return roles


def says_nothing(vectors: sparse.csr_array, roles: Ints) -> Bools:
    of_cells = roles[vectors.indices]
    content, filler, void = (
        sum_rows(of_cells == role, vectors.indptr) > 0 for role in (CONTENT, FILLER, VOID)
    )
    return ~content & (void | ~filler)


def _terms_of(words: str, analyzer: Analyzer) -> pa.Array:
    spelled = pa.array(words.split())
    return pa.concat_arrays([analyzer.terms_of_words(spelled, language) for language in BUILT_IN]).drop_null()
