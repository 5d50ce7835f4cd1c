"""Splits a request into words, and gives each its role. No model is asked, so a question costs no more.

The lists cover English, German, French, Spanish, Portuguese, Italian, Dutch, Russian, Chinese and Japanese.
"""

import unicodedata
from dataclasses import dataclass
from enum import Enum, auto

import regex


class Role(Enum):
    FILE = auto()  # travel.pdf
    PAGES = auto()  # pages 3-7
    SECTION = auto()  # chapter 2
    SUMMARY = auto()
    COMPARISON = auto()
    DOCUMENT = auto()  # could be said of any document
    GENRE = auto()  # says that a document is meant, and may be all of its name
    MANNER = auto()  # how the answer is to be written
    AND = auto()
    AGAINST = auto()  # parts the two sides of a comparison
    TOPIC = auto()  # what follows it narrows the request
    QUESTION = auto()
    POINTER = auto()  # this, it
    EVERYTHING = auto()
    FILLER = auto()
    NAME = auto()  # any other word


# Patterns of whole words, parted by spaces. An underscore stands for a space. The first role that fits wins.
_WORDS = {
    Role.PAGES: r"(?:pages?|pp?\.|slides?|seiten?|p[aá]ginas?|pagine)_?\d+(?:_?(?:[-–]|to)_?\d+)?",
    Role.SECTION: r"""
        (?:section|chapter|item|part|kapitel|abschnitt|chapitre|cap[ií]tulo|secci[oó]n)_\d+(?:\.\d+)*[a-z]?
    """,
    Role.SUMMARY: r"""
        summ?[ae]r(?:y|ies|i[sz](?:e|ing)) sum(?=(?:_\S+)?_up) overview outline recap synopsis gist rundown
        condense digest tl_?[;:/]?_?dr (?:key|main)_(?:points|takeaways|ideas|findings) takeaways highlights
        walk_me_through brief_me what(?:['’]?s|_is)_in about(?=\W*$)
        zusammen(?:zu)?fass\w* fass(?:e|en)? [uü]berblick [uü]bersicht kurzfassung worum_geht
        résum\w+ ^resume resum(?:en|ir|o|a|ez|er|eme) resúme\w+ synth[eè]se aper[cç]u visi[oó]n_general
        riass[ua]\w+ sintesi panoramica samenvat\w+ vat(?=.*\bsamen\b) overzicht
        резюм\w+ суммир\w+ обзор перескаж\w+ краткое_содержание
    """,
    Role.COMPARISON: r"""
        compar(?:e|es|ed|ing|isons?) contrast diff differ(?:s|ent|ences?)? similarities
        (?:what(?:['’]s|_has)?_)?change[sd]?(?=.*\b(?:between|from)\b)
        vergleich\w* unterschied\w* unterscheide[nt] compar(?:er|ez|aisons?|ar?|aci[oó]n|ação) différences?
        diferen[cç]i?as? confront[aoi]\w* differenz[ae] vergelijk\w* verschil(?:len)?
        сравн\w+ отлич\w+ разниц\w+
    """,
    Role.DOCUMENT: r"""
        doc(?:ument)?s? files? pdfs? texts? polic(?:y|ies) reports? versions? editions?
        dokumente?s? datei(?:en)? richtlinien? berichte?s? fichiers? politiques? rapports?
        document[oi]s? archivos? arquivos? pol[ií]ti[ck]\w+ informes? relatórios? rapport[oi]
        documenten bestand(?:en)? beleid документ\w* файл\w* политик\w+ отч[её]т\w*
    """,
    Role.GENRE: r"""
        handbooks? manuals? guides? guidelines? annual contracts? agreements? papers? articles? memos? decks?
        presentations? proposals? filings? 10-?[kq]s? handbuch\w* vertr[aä]ge?s? manuels? contrat(?:t?[oi])?s?
    """,
    Role.MANNER: r"""
        \d+(?=[\s-](?:words?|bullet|sentence|line|point|paragraph|key|main))
        brief(?:ly)? short(?:ly|er)? quick(?:ly)? concise(?:ly)? detail(?:ed|s)? simple plain
        high-level executive key main important most long(?:er)?(?!-) thorough comprehensive
        (?:every|each|all)_(?:sections?|chapters?|pages?)
        words? bullets? points? sentences? lines? paragraphs? table list terms language
        one two three four five ten few whole entire full complete contents? old(?:er)? new(?:er)? side
        english german french spanish chinese kurze?n? ganzen? wichtigsten punkte sätzen stichpunkten
        bref brièvement breve(?:mente)? korte? кратк\w+
    """,
    Role.AND: r"and or vs versus und oder et ou y e o en(?=_(?:de|het)\b) и",
    Role.AGAINST: r"with to from against than mit zu[mr]? avec con com met с со",
    Role.TOPIC: r"""
        about on regarding concerning says? mentions? focus(?:ing|ed)? in_terms_of
        über bezüglich hinsichtlich sagt sur concernant sobre acerca riguardo over об? про
    """,
    Role.QUESTION: r"""
        what which who when where why how was wie welche[rs]? wer wann quel(?:le)?s? combien comment
        qué cuál(?:es)? cuánto qual[ei]? quanto wat hoe что как\w* сколько чем
    """,
    Role.POINTER: r"""
        this that it these those them they both dies(?:e[nmrs]?)? es beiden? ce(?:ci|la|tte|t|s)? ça
        est[aeo]s? eso isto isso quest[aeio] dit deze эт\w{1,3} его
    """,
    Role.EVERYTHING: r"everything all folder alles ordner tout dossier todo carpeta",
    Role.FILLER: r"""
        a an the of in into for by as at up between is are be do does did has have there s d ll m t
        i me my we us our you your can could would will please pls thanks give get show tell write make
        provide need want like just now also then again ok(?:ay)? hi hey hello read help let some each other
        explain describe
        der die das den de[ms] eine?[nmr]? von vom für im zwischen ist sind mir mich uns unsere[nr]? du sie
        kannst können bitte gib erstelle schreibe zusammen sich gibt
        le la les l un une de en dans entre pour moi nous notre tu vous peux pouvez fais faites donne sont
        s['’]il_(?:te|vous)_pla[iî]t el lo los las del una por favor para dame haz(?:me)? puedes son hay
        os um uma d[ao]s? faça il gli di dell[aeo]? tra fra per favore fammi
        het een van tussen voor geef samen
        в между мне пожалуйста сделай дай
    """,
}
# These scripts have no spaces, so the patterns match anywhere. Each other character is a word by itself.
_UNSPACED_WORDS = {
    Role.SUMMARY: "总结 總結 概括 概述 摘要 概要 归纳 主要内容 要約 まとめ",
    Role.COMPARISON: "比较 比較 对比 對比 区别 區別 不同 差异 違い",
    Role.DOCUMENT: "文档 文件 政策 报告 報告書? 文書 資料 ファイル ポリシー",
    Role.GENRE: "手册 合同",
    Role.MANNER: "简要 简单 内容 簡単",
    Role.AND: "和 与 與 跟 と 、",
    Role.TOPIC: "关于 について",
    Role.QUESTION: "有?什么 有?哪些 多少 何",
    Role.POINTER: "[这這那][个份篇些两]* 它们? [こそ][のれ]",
    Role.FILLER: r"请 帮我 给我 一下 之间 的 是 吗 年 下さい 教え \p{Hiragana}",
}

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]"
_FILE = rf"(?<!{_LETTER})(?:{_LETTER}|[-_./]){{0,200}}\.(?:[a-z][a-z0-9]{{1,7}})(?!{_LETTER})"
_ACRONYM = regex.compile(r"\p{Lu}{1,3}")  # IT, US, or the A of "Plan A"
_PLURAL = regex.compile(r"(?<=\p{L}{3})(?:ies|y|e?s|e?n|e)$")
_ACCENT = regex.compile(r"[\u0300-\u036f]")


def _pattern_for(role: Role) -> str:
    spaced = "|".join(_WORDS[role].split()).replace("_", r"\s")
    alternatives = [rf"(?:{spaced})(?!{_LETTER})", *_UNSPACED_WORDS.get(role, "").split()]
    return f"(?P<{role.name}>{'|'.join(alternatives)})"


_TOKEN = regex.compile(
    "|".join(
        [
            f"(?P<FILE>{_FILE})",
            *map(_pattern_for, _WORDS),
            "(?P<AND>[,&])",
            rf"(?P<NAME>\d+|[{_LETTER}--\d]+|[{_UNSPACED}])",
        ]
    ),
    regex.IGNORECASE | regex.VERSION1,
)


@dataclass(frozen=True)
class Word:
    text: str
    role: Role
    start: int

    @property
    def stem(self) -> str:
        """The word in lower case, without the ending of a plural."""
        return _PLURAL.sub("", self.text.lower())

    @property
    def key(self) -> str:
        """What two spellings of the word share."""
        return _ACCENT.sub("", unicodedata.normalize("NFD", self.stem.casefold()))


def words_in(text: str) -> list[Word]:
    words = []
    is_in_capitals = text.isupper()
    for match in _TOKEN.finditer(text):
        role = Role[match.lastgroup or "NAME"]
        is_acronym = _ACRONYM.fullmatch(match[0]) and not is_in_capitals and match[0] != "I"
        if is_acronym and role in (Role.FILLER, Role.POINTER, Role.QUESTION):
            role = Role.NAME
        words.append(Word(match[0], role, match.start()))
    return words
