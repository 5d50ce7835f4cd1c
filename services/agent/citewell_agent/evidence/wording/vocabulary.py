"""The words that carry no content, that negate, and that are each other's opposites."""

from functools import cache

import stop_words
from spellchecker import SpellChecker

# The published English lists have hundreds of content words, such as "free", "million" and "work".
_ENGLISH_FUNCTION_WORDS = """
    a about above accordingly across actually additionally again against al all along already also
    alternatively although always am among an and another any anyone anything are around as at be because
    been being below besides between both but by can consequently could currently did do does doing down due
    during each eg either else especially etc even ever every everyone finally for from further furthermore
    generally get gets getting got had has have having he hence her here hers herself him himself his how
    however i ie if in include included includes including indeed instead into is it its itself just lastly
    like made make makes making many may me meanwhile might moreover much must my myself namely nevertheless
    now of off often on once one ones only onto or other others otherwise our ours out over overall own per
    please quite rather really regarding respectively same several shall she should similarly simply since
    so some someone something specific specifically still such than that the their theirs them themselves
    then there thereby therefore these they thing things this those though through throughout thus to too
    toward towards typically under until up upon us use used uses using usually various very via was way
    ways we well were what whatever when whenever where whereas whether which while who whom whose why will
    with within would yes yet you your yours yourself approximately roughly nearly almost total totals
"""
_MAX_FUNCTION_WORD_LETTERS = 6  # the longer words of the other lists often have content
_CHINESE_FUNCTION_WORDS = (
    "的了是在和与及或也都就而且并其这那该此个位名为以于对从由把被将会可能您你我他她它们有着之等"
)

# Any text may be reworded with these, so a source's lack of one says little.
GENERAL_WORDS = {
    "en": """
        ability able according add additional address allow amount answer appear apply approach appropriate
        area aspect associated available based become begin benefit best big called case cause certain
        choose clear come common compared complete comprise concern consider consist contain continue cover
        create current depend describe detail determine difference different directly discuss effective
        enable enough ensure entitled essential example exist explain express face fact factor feature find
        focus follow form give go good great happen help highlight important individual information initial
        involve issue keep key kind know lead level list look lot main matter mean mention method necessary
        need note number obtain occur offer option overview part particular people perform person place play
        point possible potential present primary process proper provide purpose put question range reason
        receive recommend refer related remain report represent require result role say see serve set show
        significant similar situation start state step suggest suitable summary sure take tell term time try
        type variety vary want yoy qoq ytd fy
    """,
}

# Forms that a stemmer doesn't trace to their word, which comes first.
_FORMS = """
    begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    child children, choose chose chosen, come came, die died dying, draw drew drawn, drive drove driven,
    eat ate eaten, feel felt, find found, fly flew flown, full fully, give gave given, go went gone goes,
    hear heard, hold held, keep kept, know knew known, lead led, leave left, lend lent, man men, mean meant,
    meet met, people person, run ran, say said, see saw seen, seek sought, send sent, shoot shot,
    speak spoke spoken, spend spent, stand stood, steal stole stolen, take took taken, teach taught,
    tell told, think thought, throw threw thrown, wear wore worn, woman women, write wrote written,
    dürfen darf darfst
"""
IRREGULAR_FORMS = {form: entry.split()[0] for entry in _FORMS.split(",") for form in entry.split()[1:]}

# Function words that change what a sentence commits to.
_QUALIFIERS = """
    all always every only must may can should will if until over under above below up but because to from
"""
QUALIFIERS = frozenset(_QUALIFIERS.split())

# The lists of other languages have these as function words. No model reads them there, so they are content.
_FOREIGN_QUALIFIERS = """
    muss müssen musst darf dürfen soll sollen sollte alle jeder jede immer nur einige manche
    doit doivent peut tous toutes chaque debe deben puede pueden todos todas cada solo sólo algunos
    deve devono può tutti tutte ogni devem pode podem moet moeten mag mogen elke altijd alleen
"""

NEGATIONS = {
    "en": """
        not no never none nobody nothing neither nor cannot without unable forbid forbids forbidden prohibit
        prohibits prohibited banned barred disallowed ineligible
    """,
    "de": """
        nicht nie niemals kein keine keinen keinem keiner keines niemand nichts weder ohne verboten untersagt
    """,
    "fr": "pas jamais aucun aucune rien sans ni interdit interdite interdits",
    "es": "no nunca jamás ningún ninguna ninguno nadie nada sin ni prohibido prohibida prohíbe",
    "it": "non mai nessun nessuna nessuno niente senza né vietato vietata",
    "pt": "não nunca jamais nenhum nenhuma ninguém nada sem nem proibido proibida",
    "nl": "niet nooit geen niemand niets zonder verboden",
    "zh": "不 没 未 无 非 禁 勿",
}

_RISES = "rise rose risen increase grow grew grown growth climb jump surge"
_FALLS = "fall fell fallen decrease decline drop shrink shrank shrunk reduce reduction plunge"
DIRECTIONS = {"en": f"{_RISES} {_FALLS}"}

# Each entry has the words of one side, and then those of the other. Those of one side count as synonyms.
OPPOSITES = {
    "en": f"""
        {_RISES} / {_FALLS};
        profit profitable gain surplus income earnings / loss lose lost deficit;
        more higher greater larger longer exceed / less fewer lower smaller shorter;
        maximum maximize highest largest most / minimum minimize lowest smallest least;
        before prior earlier previous preceding / after later next following;
        improve better / worsen worse deteriorate;
        mandatory compulsory obligatory required / optional voluntary;
        must / may;
        approve accept / reject deny refuse;
        win won / lose lost;
        buy bought purchase acquire / sell sold divest;
        succeed success successful / fail failure unsuccessful;
        paid / unpaid;
        enable / disable
    """,
    "de": """
        steigen stieg stiegen gestiegen Anstieg wuchs gewachsen erhöht
            / sinken sank sanken gesunken fiel fielen gefallen Rückgang verringert;
        Gewinn Überschuss / Verlust Fehlbetrag;
        mehr höher / weniger niedriger;
        höchstens maximal / mindestens minimal;
        vor / nach
    """,
    "fr": """
        augmenté hausse progressé / baissé baisse diminué reculé;
        bénéfice / perte;
        maximum / minimum;
        avant / après
    """,
    "es": """
        aumentó subió creció aumento / bajó cayó disminuyó caída;
        beneficio ganancia / pérdida;
        máximo / mínimo;
        antes / después
    """,
    "zh": "增 升 涨 / 减 降 跌; 盈 / 亏; 高 多 / 低 少; 前 / 后",
}


@cache
def function_words(language: str) -> frozenset[str]:
    if language == "en":
        return frozenset(_ENGLISH_FUNCTION_WORDS.split())
    if language == "zh":
        return frozenset(_CHINESE_FUNCTION_WORDS)
    listed = stop_words.safe_get_stop_words(language)
    short = frozenset(word for word in listed if len(word) <= _MAX_FUNCTION_WORD_LETTERS)
    return short.difference(_FOREIGN_QUALIFIERS.split())


@cache
def english_words() -> frozenset[str]:
    return frozenset(SpellChecker(language="en").word_frequency.keys())
