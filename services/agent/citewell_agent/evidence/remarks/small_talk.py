"""How an answer greets the asker, and speaks of itself."""

from citewell_agent.evidence.remarks.phrases import THE_MATERIAL, any_of

_FEW_WORDS = r"(?: [\w']+){1,4}"

# What follows one of these in its sentence is looked at by itself.
COURTESY = any_of(
    # Good morning, Sam.
    r"(?:hello|hi|hey|greetings|welcome|good (?:morning|afternoon|evening|day)|goodbye|bye|cheers)"
    r"(?: there| again| back)?(?:,? (?-i:[A-Z])\w+(?=[!.,]|$))?",
    # Got it. Good news!
    r"sure(?: thing)?|certainly|of course|okay|ok|great|perfect|got it|understood|my pleasure|any ?time",
    r"no (?:problem|worries)|don't worry|(?:good|great|excellent) (?:question|news|catch|point)",
    # Thanks for asking.
    r"(?:many )?thanks?(?: you)?(?: (?:very|so) much)?(?: for (?:(?:your|the) \w+|\w+ing(?: \w+){0,3}))?",
    r"you(?:'re| are) (?:very |most |quite |absolutely )?(?:welcome|right)",
    # I'm sorry.
    r"(?:I'm |I am )?(?:sorry|afraid)|(?:I |my )?apologi[sz]es?(?: for (?:the|any) \w+)?|unfortunately",
    r"sorry (?:to hear|about|for) (?:that|the \w+)",
    # Good luck with the move!
    rf"(?:good luck|best of luck|congratulations)(?: (?:with|on){_FEW_WORDS})?",
    r"have an? (?:\w+ ){1,2}(?:day|weekend|trip|holiday|vacation|one)|enjoy(?: (?:your|the)(?: \w+){1,2})?",
    r"stay safe|safe travels|(?:get well|feel better) soon|all the best|take care|(?:best|kind) regards",
    r"nice to meet you|see you(?: soon| later)?|that's (?:it|all)",
    # Other languages
    r"hallo|guten (?:Morgen|Tag|Abend)|gerne?(?: geschehen)?|danke|vielen Dank|bitte (?:sehr|schön)|leider",
    r"(?:einen )?schönen Tag(?: noch)?|bonjour|bonsoir|salut|merci(?: beaucoup)?|de rien|avec plaisir",
    r"désolée?|au revoir|bonne journée|hola|buen[oa]s (?:días|tardes|noches)|gracias|de nada|lo siento|adiós",
    r"que tengas? un buen día|ciao|buongiorno|olá|bom dia|obrigad[oa]|grazie|prego|graag gedaan",
    r"[你您]好|谢谢|不客气|很?抱歉|对不起|再见|好的|こんにちは|申し訳ありませんが?|привет|здравствуйте",
)

# The writer turns a request down, whatever the sources hold.
DECLINING = any_of(
    # I can't share that.
    r"I(?:'m| am)? (?:can(?:not|'t)|won't|(?:unable|not able|not allowed) to|do ?n[o']t have)\b",
    # That's outside what I can help with.
    r"(?:that|this|it)(?:'s| is| falls) (?:outside|beyond|not something) (?:of )?(?:my|(?:what |that )?I)\b",
    r"(?:\w+ ){0,2}(?:kann ich|ich kann) (?:\w+ ){0,3}nicht|je ne peux pas|no puedo|我不能|我无法",
)

# The answer speaks of itself or of its writer, to the end of the clause.
SELF_REFERENCE = any_of(
    # I'm glad that helped. I'm your assistant.
    r"I(?:'m| am|'d be| would be|'ll be| will be) (?:\w+ )?(?:happy|glad|here|ready|fine|well|good|great)\b",
    r"I(?:'m| am) (?:\w+ )?(?:sorry|not sure)\b",
    r"as an? (?:AI|assistant|language model)[\w ]{0,20}$",
    r"I(?:'m| am) (?:an?|your|the|just|\w+,) (?:[\w']+ ){0,4}(?:assistant|bot|AI|model)\b",
    # I can help with that. I looked through the handbook.
    r"I(?: can| could| will|'ll)(?: \w+ly| also| only)? "
    r"(?:help|assist|answer|search|look|check|try|do my best)",
    r"I(?:'ve| have)? (?:looked|searched|checked|reviewed|apologi[sz]e|appreciate|understand (?:your|how))\b",
    r"(?:to [\w ]{1,50}, )?I(?:'d| would|'ll| will)? need (?:\w+ ){0,3}(?:more|to know)\b",
    # Hope this helps.
    r"(?:I )?hope (?:this|that|it|you)|(?:happy|glad) (?:to|I could|that|it) (?:help|assist|hear)",
    # Let me know if you need more.
    r"(?:please |just )?(?:let me|tell me|ask me|feel free to (?:ask|reach)|don't hesitate)\b",
    r"if you (?:have|need|want|would like|can|could|tell|share)\b[^,]*,? (?:please |just )?"
    r"(?:let me know|feel free|ask|don't hesitate|I can|I'd|I'll|I'm)",
    r"please (?:clarify|rephrase|(?:provide|give me) (?:\w+ ){0,2}(?:information|details|context))",
    r"(?:this|that|it) (?:will|would) help me",
    rf"{THE_MATERIAL} provides? (?:enough|sufficient) information",
    # Other languages
    r"ich (?:helfe|hoffe|bin (?:\w+ ){1,3}Assistent)|je (?:peux vous aider|suis (?:là|votre))|j'espère",
    r"n'hésite[sz] pas|espero que|no dudes? en|(?:puedo|estoy aquí para) ayudar",
    r"希望.{0,10}帮|我是.{0,12}助手|如[有果].{0,12}问题",
)

# With one of these, a sentence that starts with "I" goes on to state something: "I'm happy to confirm that…".
REPORTING = any_of(
    r"\b(?:to|me|can(?:not|'t)) (?:confirm|say|report|announce|inform|assure|stress|emphasi[sz]e|add|note"
    r"|remind|point out|(?:tell|let) you)\b",
    r"\band (?:found|saw|confirmed)\b",
)
