"""How an answer says that its sources don't cover the question, and sends the asker elsewhere."""

from citewell_agent.evidence.remarks.phrases import MATERIAL, SOURCES, THE_MATERIAL, any_of

# What a policy or contract doesn't cover is a fact about the world. What it doesn't say is not.
_ANY_TEXT = rf"(?:{MATERIAL}|polic(?:y|ies)|contracts?|agreements?|reports?|filings?|guidelines|tables?|it)"
_DOES_NOT = (
    r"(?: [\w']+){0,4}?(?<! that)(?<! which)"  # "documents that don't…" is about some documents
    r"(?: (?:do|does|did) ?n[o']t| never| fails? to)(?: \w+ly| seem to| appear to)?"
)
_SAY = r"(?:say|mention|specify|state|discuss|explain|indicate|describe|tell|answer|clarify|detail|talk)s?\b"
_HOLD = r"(?:provide|contain|include|cover|address|give|offer|have|list|show|hold)s?\b"
# "The handbook doesn't provide paid leave" states a rule.
_GRANTS_NO = (
    r"(?:(?<=handbook)|(?<=manual)) does ?n[o']t (?:provide|offer|give) (?!an? (?:\w+ )?(?:number|date))"
)
_KNOWLEDGE = (
    r"(?:information|details?|answer|mention|data|references?|guidance|context"
    r"|instructions|anything|figures?)\b"
)
_STATED = (
    r"(?:mentioned|specified|stated|provided|given|covered|addressed|found|included|available|listed"
    r"|described|discussed|answered|clear)"
)
_CANNOT = r"(?:can(?:not|'t)|could ?n[o']t|(?:unable|not able|wasn't able) to)(?: \w+ly)?"
_FIND = r"(?:find|locate|see|say|tell|answer|determine|confirm|verify|provide|give|calculate)\b"

NOT_COVERED = any_of(
    # The policy doesn't say.
    rf"\b{_ANY_TEXT}{_DOES_NOT} {_SAY}",
    # The staff handbook doesn't cover pets.
    rf"(?:\b{SOURCES}|(?:^|, ){THE_MATERIAL})(?!{_GRANTS_NO}){_DOES_NOT} {_HOLD}",
    rf"(?:\bnot|n't) something (?:that )?{THE_MATERIAL} (?:{_SAY}|address|cover)",
    # The contract doesn't give any details.
    rf"\b(?:{_ANY_TEXT}|they){_DOES_NOT} {_HOLD}(?: \w+){{0,3}} {_KNOWLEDGE}",
    # The report says nothing, or is silent.
    rf"\b{_ANY_TEXT} (?:says?|contains?|has|have|gives?|makes?) (?:nothing|no (?:\w+ )?{_KNOWLEDGE})",
    rf"\b{_ANY_TEXT} (?:is|are) silent",
    # None of the sources mention it.
    rf"\b(?:none|neither|nothing) (?:of|in) (?:{THE_MATERIAL}|them (?:{_SAY}|address))",
    # There is no mention of it. No details are given.
    rf"\bthere(?: is| are|'s| was)(?: no|(?: not|n't) (?:any|enough)| insufficient) (?:\w+ )?{_KNOWLEDGE}",
    rf"^no (?:\w+ ){{0,2}}{_KNOWLEDGE}.* (?:is|are|was|were) (?:\w+ly )?{_STATED}",
    r"^no (?:relevant |matching )(?:\w+ ){1,3}found",
    # That isn't covered in the handbook. It isn't specified.
    rf"(?:\bnot|n't) (?:\w+ly )?(?:{_STATED} )?(?:anywhere )?(?:in|by|from) (?:any of )?{THE_MATERIAL}",
    r"(?:\bnot|n't) (?:\w+ly )?(?:mentioned|specified|stated)$",
    # I couldn't find that. I don't know. …but didn't see anything.
    rf"(?:\bI(?:'m| am| was)? |^)(?:\w+ly )?{_CANNOT} {_FIND}",
    r"(?:\bI |^)(?:\w+ly )?(?:(?:do|did) ?n[o']t (?:know|see|find)|(?:found|see) no(?:thing)?\b)",
    rf"\bI (?:\w+ly )?(?:do ?n[o']t have|have no)(?: \w+){{0,4}} (?:{_KNOWLEDGE}|idea|{MATERIAL}|that\b)",
    r"\bI(?:'m| am) not (?:sure|certain)(?! (?:that )?I (?:understand|follow)| wh\w+ (?:\w+ )?you)",
    # It is not possible to determine that.
    r"\b(?:unable to|(?:not |im)possible to|can(?:not|'t)(?: be)?) (?:\w+ly )?"
    r"(?:answer|determine|(?:provide|give) (?:an?|the) (?:\w+ ){0,2}answer)",
    # German
    r"\b(?:Quellen?|Dokumente?n?|Unterlagen|Handbuch|Texte?n?)\b.{0,80}\b(?:nichts"
    r"|keine (?:\w+ )?(?:Angabe|Info|Hinweis|Antwort|Aussage)|nicht (?:erwähnt|genannt|angegeben|hervor))",
    r"\b(?:nichts|keine (?:\w+ )?(?:Angaben?|Informationen|Hinweise?))\b.{0,80}"
    r"\b(?:Quellen|Dokumenten|Handbuch|gefunden|finden|vor$)",
    r"\bweiß (?:ich|es)(?: leider)? nicht|\bich\b.{0,60}\bnicht (?:beantworten|finden|sagen)",
    # French
    r"\b(?:sources?|documents?|manuel)\b.{0,40}\bn(?:e |')(?:\w+ )?"
    r"(?:di[st]|mention|précis|indiq|conti|parl)",
    r"\bje n(?:e |'ai )(?:sais pas|trouve|pas trouvé|peux pas répondre)|\baucune information",
    # Spanish, Italian and Portuguese
    r"\b(?:fuentes?|font(?:i|es)|document[oi]s?|manuale?)\b.{0,40}\b(?:no|non|não) (?:lo )?"
    r"(?:dice|diz|men[cz]iona|e?specifica|indica|cont[ié])",
    r"\bno (?:lo sé|he encontrado|encuentro|encontré|puedo responder|(?:hay|tengo) información)",
    r"\bnon (?:lo so|ho trovato)|\bnão (?:sei|encontrei)",
    # Dutch
    r"\b(?:niets|geen informatie)\b.{0,60}\b(?:handboek|bronnen|documenten|gevonden|vinden)",
    r"\b(?:handboek|bronnen|documenten)\b.{0,60}\b(?:niets|geen informatie)|\bweet ik niet",
    # Chinese and Japanese
    r"(?:资料|文档|来源|手册|文件|材料|知识库|上下文).{0,8}(?:没有|未|不包含)"
    r"(?:提|说明|涉及|包含|找到|相关|关于|明确)",
    r"(?:没有|未能?)找到.{0,20}(?:信息|内容|答案|资料)|无法回答|我不知道",
    r"(?:記載|言及|情報)(?:されてい|[はが]あり)ません|見つかりません|わかりません",
)

# What goes with a refusal, and states nothing there.
BESIDE_A_REFUSAL = any_of(
    # You may want to ask your manager.
    r"(?:(?:for|if) [^,]{1,80}, )?(?:please(?: consider)?|you (?:may|might|could|can|should|would|will)"
    r"(?: \w+ to)?|I(?:'d| would)? (?:recommend|suggest)(?: that)?(?: you)?|it(?:'s| is| \w+ be) best to"
    r"|consider|try) (?:contact|ask|consult|check|reach|refer|speak|talk)",
    r"for [^,]{1,80}, (?:contact|ask|reach out to|talk to)",
    # HR would be the best team to ask.
    r".{1,60} (?:(?:would|might|may) be the (?:best|right) \w+ to|(?:may|might|should|will) be able to) "
    r"(?:ask|contact|help|tell|advise|answer|clarify)",
    # The passages only cover travel.
    rf"(?:{THE_MATERIAL}|they|it) (?:only |mainly |primarily )?(?:covers?|focus(?:es)? on|deals? with"
    r"|discuss(?:es)?|(?:is|are) about)",
    r"bitte (?:wenden|fragen|kontaktieren)|wenden Sie sich|veuillez (?:contacter|consulter)|consulte",
    r"建议.{0,4}(?:咨询|联系)",
)
