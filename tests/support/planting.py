"""Faithful answers over real prose, and the same answers with one fault planted.

`python -m tests.support.planting [CORPUS.jsonl]` prints the figures, by default for Python's own manual.
"""

import json
import random
import re
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics

from citewell.v1.evidence_pb2 import VERDICT_VERIFIED
from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.check import check
from tests.support.language_models import LocalModels

_MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
# An amount that stands by itself. A year, a day of a month and a part of a name are none.
_AMOUNT = re.compile(
    rf"(?<=[a-z,] )(?<![A-Z]\w\w )(\$?)(\d{{1,3}}(?:,\d{{3}})+|[1-9]\d*)(\.\d+)?"
    rf"(?=%|[.,;]? (?!{_MONTHS})|\.$)"
)
_WORDS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_LAYOUTS = [
    lambda claims: " ".join(f"{text.rstrip('.')} {marker}." for text, marker in claims),
    lambda claims: " ".join(f"{text}{marker}" for text, marker in claims),
    lambda claims: "\n".join(f"{place}. {text} {marker}" for place, (text, marker) in enumerate(claims, 1)),
    lambda claims: (
        "There are two things to note:\n\n" + "\n".join(f"- {text} {marker}" for text, marker in claims)
    ),
    lambda claims: "\n\n".join(
        f"### Step {place}\nAccording to {marker}: {text}" for place, (text, marker) in enumerate(claims, 11)
    ),
    lambda claims: (
        "| Finding | Source |\n|---|---|\n" + "\n".join(f"| {text} | {marker} |" for text, marker in claims)
    ),
    lambda claims: (
        " ".join(text for text, _ in claims) + "\n\nSources: " + "".join(marker for _, marker in claims)
    ),
]
_ASIDES = [
    *[""] * 3,
    "Do you need this by March 3rd, 2031?",
    "Would you like to run `head -n 7731 log[3]`?",
    "```python\nitems[77] = 0.00913\n```",
    "Does that help with your 8,642 cases?",
]
QUESTION = "What does this mean for our 8642 cases, which are due on 3 March 2031?"


@dataclass
class Claim:
    source: Source
    sentence: str
    match: re.Match

    @property
    def value(self):
        return float(self.match[2].replace(",", "") + (self.match[3] or ""))

    def with_amount(self, written):
        return f"{self.sentence[: self.match.start(2)]}{written}{self.sentence[self.match.end() :]}"


def manual():
    return [
        " ".join(each.split()) for text in topics.values() for each in text.split("\n\n") if ">>>" not in each
    ]


def measure(paragraphs, answers, seed=1):
    """How many answers of each kind there were, and those on which the check was wrong."""
    randomness, counts, wrong = random.Random(seed), Counter(), []
    usable = sorted({text for text in paragraphs if len(text) < 2000 and _claims_in(Source(text=text))})
    for _ in range(answers):
        sources = [
            Source(number=number, text=text) for number, text in enumerate(randomness.sample(usable, 6), 1)
        ]
        claims = [
            randomness.choice(_claims_in(each))
            for each in randomness.sample(sources, randomness.randint(1, 3))
        ]
        for kind, answer in _versions(randomness, claims).items():
            counts[kind] += 1
            evidence = check(answer, sources, QUESTION, models=LocalModels())
            if (evidence.verdict == VERDICT_VERIFIED) != (kind == "faithful"):
                wrong.append((kind, answer, [each.message for each in evidence.findings]))
    return counts, wrong


def rates(counts, wrong):
    """The share of planted faults that were caught, and that of faithful answers that were flagged."""
    flagged = sum(kind == "faithful" for kind, *_ in wrong)
    return 1 - (len(wrong) - flagged) / (counts.total() - counts["faithful"]), flagged / counts["faithful"]


def _claims_in(source):
    sentences = re.split(r"(?<=[a-z)]\.) (?=[A-Z])", source.text)
    plain = [
        each
        for each in sentences
        if len(re.findall(r"\w\w+", each)) >= 12 and not re.search(r"[\[\]`|*]", each)
    ]
    return [
        Claim(source, sentence, match)
        for sentence in plain
        for match in _AMOUNT.finditer(sentence)
        if not re.fullmatch(r"1\d{3}|20\d\d", match[2])
        and not re.search(rf"({_MONTHS}) $", sentence[: match.start()])
        # To reword a number inside a quotation is to misquote.
        and sentence.count('"', 0, match.start()) % 2 == 0
    ]


def _versions(randomness, claims):
    layout, aside = randomness.choice(_LAYOUTS), randomness.choice(_ASIDES)
    first, marker = claims[0], f"[{claims[0].source.number}]"
    others = [(_faithful(randomness, each), f"[{each.source.number}]") for each in claims[1:]]
    words = re.findall(r"[\w.,%$'-]+", first.sentence)
    quotation, marks = (
        words[(start := randomness.randrange(max(1, len(words) - 5))) : start + 6],
        randomness.choice(["“”", '""', "«»"]),
    )

    def answer(text, its_marker=marker):
        return f"{layout([(text, its_marker), *others])}\n\n{aside}"

    def quoting(some):
        return f"It says {marks[0]}{' '.join(some)}{marks[1]}."

    changed = list(quotation)
    changed[randomness.randrange(len(changed))] = randomness.choice(
        [word for word in ("never", "always", "purple", "doubled") if word not in quotation]
    )
    return {
        "faithful": answer(
            quoting(quotation) if randomness.random() < 0.25 else _faithful(randomness, first)
        ),
        "number": answer(first.with_amount(_wrong_amount(randomness, claims))),
        "quote": answer(quoting(changed)),
        "marker": answer(_faithful(randomness, first), f"[{randomness.randint(7, 30)}]"),
    }


def _faithful(randomness, claim):
    value, written = claim.value, claim.match[2] + (claim.match[3] or "")
    ways = [written, f"**{written}**", written.replace(",", ""), written.replace(",", "\u202f")]
    ways += [written.translate(str.maketrans(",.", ".,"))]
    ways += [f"about {value:.0f}"] * bool(claim.match[3] and value > 2)
    ways += [f"{value / 1e6:.1f} million"] * (value >= 1e6) + [f"{value / 1e3:.0f} thousand"] * (
        1e4 <= value < 1e6
    )
    ways += [word for each, word in enumerate(_WORDS, 2) if each == value and not claim.match[1]]
    text = claim.with_amount(randomness.choice(ways))
    return re.sub(r"(?<=\d)%", " percent", text) if randomness.random() < 0.5 else text


def _wrong_amount(randomness, claims):
    """A slip that people and models make. Another number of a cited source is no fault by the rule."""
    written = claims[0].match[2] + (claims[0].match[3] or "")
    cited = " ".join(each.source.text for each in claims)
    taken = set(re.findall(r"\d+", cited)) | set(re.findall(r"\d[\d,.]*\d", cited))
    taken |= {
        str(place) for place, word in enumerate(["one", *_WORDS], 1) if re.search(rf"(?i)\b{word}\b", cited)
    }
    for _ in range(100):
        place = randomness.choice([place for place, each in enumerate(written) if each.isdigit()])
        slip = randomness.choice(
            [
                f"{written[:place]}{randomness.randint(1, 9)}{written[place + 1 :]}",
                f"{claims[0].value * 10:,g}".replace("e+0", "e+"),
                f"{round(claims[0].value * randomness.uniform(1.1, 3)) + randomness.randint(0, 3):,}",
            ]
        )
        if slip not in taken:
            return slip
    return f"{written}7"


if __name__ == "__main__":
    corpus = [
        json.loads(line)["text"] for path in sys.argv[1:] for line in Path(path).read_text().splitlines()
    ]
    found = measure(corpus or manual(), answers=2000)
    print(Counter(kind for kind, *_ in found[1]), "caught {:.2%}, flagged {:.2%}".format(*rates(*found)))
