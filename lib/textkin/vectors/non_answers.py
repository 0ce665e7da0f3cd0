"""Texts that say nothing, such as "no comment", "nan" and "RAS". They belong in no topic."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Bools, Ints, sum_rows
from textkin.text.analyzer import FUNCTION_MARK, Analyzer
from textkin.text.languages import BUILT_IN
from textkin.text.negation import negated_terms
from textkin.vectors.counts import TermCounts

# A term's role. A text says nothing if it has no CONTENT, any FILLER comes with a VOID, and any PLACEHOLDER
# is all that it has.
CONTENT, FUNCTION, FILLER, VOID, PLACEHOLDER = range(5)

_VOID = """
nan na n nil none nothing no not nope idk dunno unsure don't dont can't cannot thanks thank thx above ditto
ras néant rien aucun aucune pas non sans merci nsp
无 没 没有 不 不是 暂无 未 无可奉告 不详 谢谢 感谢 没什么 没啥 同上"""
_FILLERS = """
comment add further additional know idea opinion applicable suggestion feedback remark sure particular
special specific moment think mind prefer see
commentaire ajouter signaler sais savoir avis remarque idée particulier spécial objet
意见 建议 评论 评价 补充 填写 内容 清楚 用户 暂时 想法 好说"""
_PLACEHOLDERS = (
    "null unknown undefined blank deleted removed redacted tbd xx xxx asdf vide supprimé 空 略 未知"
)


def roles_of(terms: pa.ChunkedArray, analyzer: Analyzer) -> Ints:
    if analyzer.pretokenized:
        return np.full(len(terms), CONTENT, np.int8)
    fillers, voids, placeholders = (_terms_of(words, analyzer) for words in (_FILLERS, _VOID, _PLACEHOLDERS))
    # "Can't see" is a complaint, where "no idea" is not.
    denied = negated_terms(pa.concat_arrays([voids, fillers.filter(pc.not_equal(fillers, "see"))]))
    tests = {
        VOID: pc.is_in(terms, pa.concat_arrays([voids, denied])),
        FUNCTION: pc.starts_with(terms, FUNCTION_MARK),
        FILLER: pc.is_in(terms, fillers),
        PLACEHOLDER: pc.is_in(terms, placeholders),
    }
    return np.select(list(map(np.asarray, tests.values())), list(tests), CONTENT).astype(np.int8)


def says_nothing(vectors: sparse.csr_array, roles: Ints) -> Bools:
    of_cells = roles[vectors.indices]
    has = {
        role: sum_rows(of_cells == role, vectors.indptr) > 0 for role in (CONTENT, FILLER, VOID, PLACEHOLDER)
    }
    is_alone = np.diff(vectors.indptr) == 1
    return ~has[CONTENT] & (has[VOID] | ~has[FILLER]) & (is_alone | ~has[PLACEHOLDER])


def are_non_answers(counts: TermCounts, analyzer: Analyzer) -> Bools:
    """For a sentence model, which does make sense of stop words alone, such as "who are you"."""
    roles, matrix = roles_of(counts.terms, analyzer), counts.matrix.tocsr()
    has_sign = sum_rows(np.isin(roles[matrix.indices], (VOID, PLACEHOLDER)), matrix.indptr) > 0
    return says_nothing(matrix, roles) & has_sign


def _terms_of(words: str, analyzer: Analyzer) -> pa.Array:
    spelled = pa.array(words.split())
    return pa.concat_arrays([analyzer.terms_of_words(spelled, language) for language in BUILT_IN]).drop_null()
