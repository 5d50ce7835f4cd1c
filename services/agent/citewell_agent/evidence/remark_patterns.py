"""How answers word what states nothing about the world, in English, German, French, Spanish and Chinese."""

import re


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns), re.IGNORECASE)


_GIVEN = r"(?:given|provided|available|retrieved|supplied|cited|attached|above|first|second|third|last|other)"
_MATERIAL = (
    r"(?:sources?|passages?|documents?|documentation|context|texts?|excerpts?|materials?|information|data"
    r"|files?|attachments?|articles?|handbook|manual|knowledge base|search results?|e-?mail)"
)
_AT_HAND = r"(?:provided|given|available|(?:that )?(?:I|you) (?:have|found|can see|provided|shared|gave me))"
_THE_MATERIAL = (
    rf"(?:(?:the|this|these|those|your|our|my|both) )?(?:{_GIVEN} )?{_MATERIAL}(?: \d\d?)?(?: {_AT_HAND})?"
)
# What a policy or contract doesn't cover is a fact about the world. What it doesn't say is not.
_ANY_TEXT = rf"(?:{_MATERIAL}|polic(?:y|ies)|contracts?|agreements?|reports?|filings?|guidelines|tables?|it)"
_DOES_NOT = (
    r"(?: [\w']+){0,4}?(?<! that)(?<! which)"  # "documents that don't…" is about some documents
    r"(?: (?:do|does|did) ?n[o']t| never| fails? to)(?: \w+ly| seem to| appear to)?"
)
_SAY = r"(?:say|mention|specify|state|discuss|explain|indicate|describe|tell|answer|clarify|detail|talk)s?\b"
_HOLD = r"(?:provide|contain|include|cover|address|give|offer|have|list|show|hold)\b"
_KNOWLEDGE = r"(?:information|details?|answer|mention|data|references?|guidance|context|instructions)\b"
_STATED = (
    r"(?:mentioned|specified|stated|provided|given|covered|addressed|found|included|available|listed"
    r"|described|discussed|answered|clear)"
)
_CANNOT = r"(?:can(?:not|'t)|could ?n[o']t|(?:unable|not able|wasn't able) to)(?: \w+ly)?"
_FIND = r"(?:find|locate|see|say|tell|answer|determine|confirm|verify|provide|give|help|access|calculate)\b"

# The sources don't cover the question.
NOT_COVERED = _any_of(
    rf"\b{_ANY_TEXT}{_DOES_NOT} {_SAY}",
    rf"\b{_MATERIAL}{_DOES_NOT} {_HOLD}",
    rf"\b(?:{_ANY_TEXT}|they){_DOES_NOT} {_HOLD}(?: \w+){{0,3}} {_KNOWLEDGE}",
    rf"\b{_ANY_TEXT} (?:says?|contains?|has|have|gives?|makes?) (?:nothing|no (?:\w+ )?{_KNOWLEDGE})",
    rf"\b{_ANY_TEXT} (?:is|are) silent",
    rf"\b(?:none|neither|nothing) (?:of|in) {_THE_MATERIAL}",
    rf"\bthere(?: is| are|'s| was)(?: no|(?: not|n't) (?:any|enough)| insufficient) (?:\w+ )?{_KNOWLEDGE}",
    rf"^no (?:\w+ ){{0,2}}{_KNOWLEDGE}.* (?:is|are|was|were) (?:\w+ly )?{_STATED}",
    rf"(?:\bnot|n't) (?:\w+ly )?(?:{_STATED} )?(?:anywhere )?(?:in|by|from) (?:any of )?{_THE_MATERIAL}",
    r"(?:\bnot|n't) (?:\w+ly )?(?:mentioned|specified|stated)$",
    rf"\bI(?:'m| am| was)? (?:\w+ly )?{_CANNOT} {_FIND}",
    r"\bI (?:\w+ly )?(?:(?:do|did) ?n[o']t (?:know|have|see|find)|(?:have|found|see) no(?:thing)?\b)",
    r"\bI(?:'m| am) not (?:sure|certain)",
    r"\b(?:unable to|(?:not |im)possible to|can(?:not|'t)(?: be)?) (?:\w+ly )?"
    r"(?:answer|determine|(?:provide|give) (?:an?|the) (?:\w+ ){0,2}answer)",
    # German
    r"\b(?:Quellen?|Dokumente?n?|Unterlagen|Handbuch|Texte?n?)\b.{0,80}\b(?:nichts"
    r"|keine (?:\w+ )?(?:Angabe|Info|Hinweis|Antwort|Aussage)|nicht (?:erwähnt|genannt|angegeben|hervor))",
    r"\b(?:nichts|keine (?:\w+ )?(?:Angaben?|Informationen|Hinweise?))\b.{0,80}"
    r"\b(?:Quellen|Dokumenten|Handbuch|gefunden|finden)",
    r"\bweiß (?:ich|es)(?: leider)? nicht|\bich\b.{0,60}\bnicht (?:beantworten|finden|sagen)",
    # French
    r"\b(?:sources?|documents?|manuel)\b.{0,40}\bn(?:e |')(?:\w+ )?"
    r"(?:di[st]|mention|précis|indiq|conti|parl)",
    r"\bje n(?:e |'ai )(?:sais pas|trouve|pas trouvé|peux pas répondre)|\baucune information",
    # Spanish
    r"\b(?:fuentes?|documentos?|manual)\b.{0,40}\bno (?:lo )?(?:dice|menciona|especifica|indica|contiene)",
    r"\bno (?:lo sé|he encontrado|encuentro|encontré|puedo responder|(?:hay|tengo) información)",
    # Chinese
    r"(?:资料|文档|来源|手册|文件|材料|知识库|上下文).{0,8}(?:没有|未|不包含)"
    r"(?:提|说明|涉及|包含|找到|相关|关于|明确)",
    r"(?:没有|未能?)找到.{0,20}(?:信息|内容|答案|资料)|无法回答|我不知道",
)

# A greeting or a courtesy. What follows it in the sentence is looked at by itself.
COURTESY = _any_of(
    r"(?:hello|hi|hey|greetings|welcome|good (?:morning|afternoon|evening|day|luck)|goodbye|bye|cheers)"
    r"(?: there| again| back)?(?:,? (?-i:[A-Z])\w+(?=[!.,]|$))?",
    r"sure(?: thing)?|certainly|of course|okay|ok|great|got it|understood|no problem|my pleasure|any ?time",
    r"(?:many )?thanks?(?: you)?(?: (?:very|so) much)?(?: for (?:(?:your|the) \w+|\w+ing(?: \w+){0,2}))?",
    r"you(?:'re| are) (?:very |most )?welcome|(?:good|great) question|have an? (?:\w+ ){1,2}(?:day|weekend)",
    r"(?:I'm |I am )?(?:sorry|afraid)|(?:I |my )?apologi[sz]es?(?: for (?:the|any) \w+)?|unfortunately",
    r"nice to meet you|see you(?: soon| later)?|(?:best|kind) regards|take care|enjoy|that's (?:it|all)",
    r"hallo|guten (?:Morgen|Tag|Abend)|gerne?(?: geschehen)?|danke|vielen Dank|bitte (?:sehr|schön)|leider",
    r"bonjour|bonsoir|salut|merci(?: beaucoup)?|de rien|avec plaisir|désolée?|au revoir",
    r"hola|buen[oa]s (?:días|tardes|noches)|gracias|de nada|lo siento|adiós|ciao|olá|obrigad[oa]|grazie",
    r"[你您]好|谢谢|不客气|很?抱歉|对不起|再见|好的|こんにちは|привет|здравствуйте",
)

# The answer speaks of itself or of its writer, to the end of the clause.
SELF_REFERENCE = _any_of(
    r"I(?:'m| am|'d be| would be|'ll be| will be) (?:\w+ )?(?:happy|glad|here|ready|fine|well|good|great)\b",
    r"I(?:'m| am) (?:an?|your|the|\w+,) (?:[\w']+ ){0,4}(?:assistant|bot|AI|model)\b",
    r"I(?: can| could| will|'ll)(?: \w+ly| also| only)? (?:help|assist|answer|search|look|try|do my best)",
    r"(?:I )?hope (?:this|that|it|you)|(?:happy|glad) (?:to|I could|that|it) (?:help|assist)",
    r"(?:please |just )?(?:let me|feel free to (?:ask|reach)|ask me|don't hesitate)\b",
    r"if you (?:have|need|want|would like|can|could)\b.*\b(?:let me know|feel free|just ask|I can|I'd|I'll)",
    r"please (?:clarify|rephrase|tell me|(?:provide|give me) (?:\w+ ){0,2}(?:information|details|context))",
    r"(?:this|that|it) (?:will|would) help me",
    rf"{_THE_MATERIAL} provides? (?:enough|sufficient) information",
    r"ich (?:helfe|hoffe|bin (?:\w+ ){1,3}Assistent)|je (?:peux vous aider|suis (?:là|votre))|j'espère",
    r"espero que|(?:puedo|estoy aquí para) ayudar|希望.{0,10}帮|我是.{0,12}助手|如[有果].{0,12}问题",
)

# It sends the asker elsewhere, which states nothing where the sources have no answer.
REFERRAL = _any_of(
    r"(?:(?:for|if) [^,]{1,80}, )?(?:please|you (?:may|might|could|can|should|would|will)(?: \w+ to)?"
    r"|I(?:'d| would)? (?:recommend|suggest)(?: that)?(?: you)?|it(?:'s| is| \w+ be) best to|consider|try)"
    r" (?:contact|ask|consult|check|reach|refer|speak|talk)",
    r"bitte (?:wenden|fragen|kontaktieren)|wenden Sie sich|veuillez (?:contacter|consulter)|consulte",
    r"建议.{0,4}(?:咨询|联系)",
)

# Words that only say where a statement comes from, or how it follows on.
FRAMING = _any_of(
    rf"\b(?:based on|according to|as (?:\w+ed|shown) (?:in|by)|as per|per|from|in|using) {_THE_MATERIAL}"
    rf"(?: (?:in|from) {_THE_MATERIAL})?(?=[\0 ]*(?:[,:.)]|$))",
    rf"\b{_THE_MATERIAL} (?:\w+ly |also |further )?(?:says?|states?|mentions?|notes?|explains?|indicates?"
    r"|suggests?|describes?|discuss(?:es)?|highlights?|emphasi[sz]es?|confirms?|reiterates?)(?: that)?\b",
    r"^\W*it (?:also )?(?:says|states|reads)(?: that)?\b",
    rf"\((?:see )?{_THE_MATERIAL}\)",
    r"\bit(?:'s| is) (?:also )?(?:important to note|worth (?:noting|mentioning))(?: that)?",
    r"\b(?:in (?:summary|short|conclusion|addition|other words)|for (?:example|instance)"
    r"|on the other hand)\b",
    r"\b(?:it (?:appears|seems)|(?:please )?note|keep in mind|we can \w+) that\b",
    r"\bthe (?:short )?answer(?: to (?:the|your) question(?: [\"“][^\"”]{1,200}[\"”])?)? (?:is|would be)\b",
    r"\bwithout (?:further|more|additional) (?:information|context|details)",
    r"^\W*(?:however|therefore|so|thus|overall|also|additionally|actually|well)\b(?=,|$)",
    r"^\W*(?:sources?|references?|citations?|note|answer|summary|step \d+|quellen?|来源)\W*[:：]",
    r"\b(?:laut|gemäß) (?:de[mnr] )?\w+|\b(?:selon|d'après|según) (?:l[ea]s?|el|los) \w+",
    r"根据[^，,]{1,12}[，,]",
)

# A lead-in that only announces what follows.
ANNOUNCEMENT = _any_of(
    r"\b(?:here(?:'s| is| are)|below (?:is|are)|the following|as follows|(?:these|the) steps)\b",
    r"\b(?:hier (?:ist|sind)|folgende\w*|wie folgt|voici|aquí (?:está|tiene)\w*)\b|如下|以下",
)

# One clause may decline to answer while the next one states something.
CLAUSE_BREAK = _any_of(
    r"[;；]| [-–] |—",
    r"(?:, ?|，| )(?=(?:but|although|though|however|yet|so|only that|aber|mais|pero) |但|不过)",
    r", (?=(?:and|it|they|you) )",
)
