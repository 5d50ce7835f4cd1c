"""Words that only say where a statement comes from, or how it follows on."""

from citewell_agent.evidence.remarks.phrases import THE_MATERIAL, any_of

_A_DOCUMENT = (
    rf"(?:{THE_MATERIAL}|(?:the|this|your|our) (?:\w+ )?"
    r"(?:contract|agreement|policy|report|handbook|file|document))"
    r"(?: (?:that )?you (?:uploaded|attached|sent))?"
)

FRAMING = any_of(
    # According to the handbook, …
    rf"\b(?:based on|according to|as (?:\w+ed|shown) (?:in|by)|as per|per|from|in|using) {_A_DOCUMENT}"
    rf"(?: (?:in|from) {THE_MATERIAL})?(?=[\0 ]*(?:[,:.)]|$))",
    # The passage explains that…
    rf"\b{_A_DOCUMENT} (?:\w+ly |also |further )?(?:says?|states?|mentions?|notes?|explains?|indicates?"
    r"|suggests?|describes?|discuss(?:es)?|highlights?|emphasi[sz]es?|confirms?|reiterates?)(?: that)?\b",
    r"(?:^|(?<=[,:]))\W*it (?:also )?(?:says|states|reads)(?: that)?\b",
    r"\baccording to(?=[\0 ]+[,:])",  # a marker was its object
    rf"\((?:see )?{THE_MATERIAL}\)",
    # I'm happy to confirm that…
    r"^\W*I(?:'m \w+ to| am \w+ to| can) (?:confirm|say|report|tell you)(?: that)?\b",
    r"\b(?:the )?(?:good|bad) news is(?: that)?\b",
    # It's important to note that…
    r"\bit(?:'s| is) (?:also )?(?:important to note|worth (?:noting|mentioning))(?: that)?",
    r"\b(?:it (?:appears|seems)|(?:please )?note|keep in mind|we can \w+) that\b",
    # In summary, …
    r"\b(?:in (?:summary|short|conclusion|addition|other words)|for (?:example|instance)"
    r"|on the other hand)\b",
    r"^\W*(?:however|therefore|so|thus|overall|also|additionally|actually|well)\b(?=,|$)",
    # The short answer is…
    r"\bthe (?:short )?answer(?: to (?:the|your) question(?: [\"“][^\"”]{1,200}[\"”])?)? (?:is|would be)\b",
    r"\bwithout (?:further|more|additional) (?:information|context|details)",
    # Note: …
    r"^\W*(?:sources?|references?|citations?|note|(?:short )?answer|summary|step \d+|quellen?|来源)\W*[:：]",
    # Other languages
    r"\b(?:laut|gemäß) (?:de[mnr] )?\w+|\b(?:selon|d'après|según) (?:l[ea]s?|el|los) \w+",
    r"根据[^，,]{1,12}[，,]",
)

# A lead-in that only announces what follows.
ANNOUNCEMENT = any_of(
    r"\b(?:here(?:'s| is| are)|below (?:is|are)|the following|as follows|(?:these|the) steps)\b",
    r"\b(?:hier (?:ist|sind)|folgende\w*|wie folgt|voici|aquí (?:está|tiene)\w*)\b|如下|以下",
)
