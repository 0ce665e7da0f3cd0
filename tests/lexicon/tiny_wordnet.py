"""A model-written wordnet of money, rivers and music, in English, with Chinese and French translations."""

from xml.sax.saxutils import escape

# name: parent, definition, and the English, Chinese and French words
SYNSETS = {
    "entity": (None, "whatever exists", "entity", "实体", "entité"),
    "finance": ("entity", "the handling of money and credit", "finance", "金融", "finance"),
    "lender": ("finance", "a firm that keeps deposits of money and gives credit", "bank", "银行", "banque"),
    "loan": ("finance", "money lent on credit and repaid with interest", "loan", "贷款", "prêt"),
    "mortgage": ("loan", "a loan of money secured on a house", "mortgage", "房贷", "hypothèque"),
    "deposit": ("finance", "money kept in an account for interest", "deposit", "存款", "dépôt"),
    "debt": ("finance", "money owed on credit", "debt", "债务", "dette"),
    "rate": (
        "finance",
        "the interest charged for money on credit",
        "interest rate",
        "利率",
        "taux d'intérêt",
    ),
    "coin": ("finance", "metal money", "coin", "硬币", "pièce"),
    "banknote": ("finance", "paper money that stands for a deposit", "note", "钞票", "billet"),
    "waters": ("entity", "water that flows over land", "waters", "水域", "eaux"),
    "river": ("waters", "a wide stream of water that flows to the sea", "river", "河流", "fleuve"),
    "brook": ("river", "a small stream of water", "brook", "小溪", "ruisseau"),
    "shore": ("waters", "the land beside a stream of water", "bank", "河岸", "rive"),
    "lake": ("waters", "still water surrounded by land", "lake", "湖泊", "lac"),
    "canal": ("waters", "a stream of water dug through land", "canal", "运河", "canal"),
    "delta": ("waters", "land where water flows into the sea", "delta", "三角洲", "delta"),
    "bend": ("waters", "a corner where a stream of water turns", "meander", "河湾", "coin"),
    "music": ("entity", "the art of melody and sound", "music", "音乐", "musique"),
    "piano": ("music", "an instrument that plays a melody from keys", "piano", "钢琴", "piano"),
    "violin": ("music", "an instrument that plays a melody on strings", "violin", "小提琴", "violon"),
    "flute": ("music", "a wind instrument with a high sound", "flute", "长笛", "flûte"),
    "song": ("music", "a melody with words", "song", "歌曲", "chanson"),
    "melody": ("music", "a line of sound that an instrument plays", "melody", "旋律", "mélodie"),
    "tone": ("music", "one sound of an instrument in a melody", "note", "音+符", "note"),
    "chord": ("music", "several sounds that an instrument plays at once", "chord", "和弦", "accord"),
}
MONEY = ["loan", "mortgage", "deposit", "debt", "interest rate", "coin", "finance"]
RIVERS = ["river", "brook", "lake", "canal", "delta", "meander", "waters"]
MUSIC = ["piano", "violin", "flute", "song", "melody", "chord", "music"]
TERMS = [*MONEY, *RIVERS, *MUSIC, "bank", "note"]

_HEADER = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE LexicalResource SYSTEM "http://globalwordnet.github.io/schemas/WN-LMF-1.1.dtd">
<LexicalResource xmlns:dc="https://globalwordnet.github.io/schemas/dc/">
"""


def lmf(language, name=None, synsets_of=SYNSETS):
    """As in the Open Multilingual Wordnet, only English has definitions and relations.

    A synset whose English word has a capital is an instance of its parent.
    """
    name, column = name or f"tiny-{language}", 2 + ["en", "cmn-Hans", "fr"].index(language)
    senses, synsets = {}, []
    for number, (synset, row) in enumerate(synsets_of.items()):
        sense = f'<Sense id="{name}-s{number}" synset="{name}-{synset}"/>'
        senses.setdefault(row[column], []).append(sense)
        kind = "instance_hypernym" if row[2].istitle() else "hypernym"
        link = f'<SynsetRelation relType="{kind}" target="{name}-{row[0]}"/>' if row[0] else ""
        body = f"<Definition>{row[1]}</Definition>{link}" if language == "en" else ""
        synsets.append(f'<Synset id="{name}-{synset}" ili="i{number}" partOfSpeech="n">{body}</Synset>')
    entries = [
        f'<LexicalEntry id="{name}-w{number}"><Lemma writtenForm="{escape(word)}" partOfSpeech="n"/>'
        f"{''.join(found)}</LexicalEntry>"
        for number, (word, found) in enumerate(senses.items())
    ]
    about = f'id="{name}" label="Tiny" language="{language}" email="" license="" version="2.0"'
    return "\n".join([f"{_HEADER}<Lexicon {about}>", *entries, *synsets, "</Lexicon></LexicalResource>"])


def write_files(folder):
    files = {}
    for short, language in {"en": "en", "zh": "cmn-Hans", "fr": "fr"}.items():
        files[short] = folder / f"{short}.xml"
        files[short].write_text(lmf(language), "utf-8")
    return files
