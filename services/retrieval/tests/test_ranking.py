"""A search's languages, filters and options."""

import pytest

from citewell.v1.collections_pb2 import Collection
from citewell_retrieval.search.question_words import drop_question_words

LANGUAGES = {
    "de.txt": ("Die alten Häuser der Stadt werden im nächsten Sommer von den Bewohnern gestrichen.", "Haus"),
    "fr.txt": (
        "Les chevaux de l'école dorment dans la grange pendant toute la nuit avec les chiens.",
        "cheval",
    ),
    "es.txt": (
        "Los trabajadores reciben sus vacaciones pagadas durante el verano de cada año.",
        "trabajador",
    ),
    "it.txt": (
        "I bambini giocano nel giardino della scuola durante tutto il pomeriggio con gli amici.",
        "bambino",
    ),
    "ru.txt": ("Сотрудники получают новые компьютеры каждые три года по решению руководителя.", "компьютер"),
    "pl.txt": (
        "Pracownicy otrzymują wynagrodzenie pod koniec każdego miesiąca na swoje konto.",
        "wynagrodzenia",
    ),
    "zh.txt": ("我们公司的新产品叫做岚骉将于明年春天正式上市。", "岚骉"),
    "zh2.txt": ("山里的岚很重，骉是三匹马一起奔跑的样子。", "三匹马"),
}


def documents(client, collections, query="walrus", **options):
    return [hit.document for hit in client.search(collections, query, **options).hits]


def test_each_language_is_stemmed_and_unspaced_words_are_found(admin, name, folder):
    admin.add(name, folder({path: text for path, (text, _) in LANGUAGES.items()}))
    for mode in ("keyword", "hybrid"):
        assert [documents(admin, name, query, mode=mode)[0] for _, query in LANGUAGES.values()] == list(
            LANGUAGES
        )


@pytest.mark.parametrize("mode", ["keyword", "vector"])
def test_filters_hold_in_both_indexes_and_across_collections(admin, name, folder, mode):
    admin.add(
        name,
        folder(dict.fromkeys(["hr/a.txt", "hr/b.md", "hr2/c.txt", "h_/d?.txt"], "Walrus.")),
        metadata={"year": "2030"},
    )
    admin.add(f"{name}-2", folder({"hr/e.txt": "Walrus."}), metadata={"year": "2031", "team": "a b"})

    def found(**filters):
        return sorted(documents(admin, [name, f"{name}-2"], mode=mode, **filters))

    assert found(paths=["hr"]) == ["hr/a.txt", "hr/b.md", "hr/e.txt"]
    assert found(paths=["*.md", "h_/d?.txt"]) == ["h_/d?.txt", "hr/b.md"]
    assert found(paths=["h?", "h%"]) == []
    assert found(paths=["hr"], metadata={"year": "2031", "team": "a b"}) == ["hr/e.txt"]


def test_hits_are_trimmed_by_score_duplicates_and_tokens(admin, name, folder):
    admin.add(
        name,
        folder(
            {"a.txt": "The walrus sleeps.", "b.txt": "The  Walrus sleeps.", "c.txt": "Taxes are due in May."}
        ),
    )
    assert len(documents(admin, name)) == 3
    assert documents(admin, name, deduplicate=True)[1:] == ["c.txt"]
    assert (
        sorted(documents(admin, name, min_score=0.5))
        == sorted(documents(admin, name, min_similarity=0.3))
        == ["a.txt", "b.txt"]
    )
    assert len(documents(admin, name, max_tokens=8)) == 1


def test_the_weights_and_the_fusion_can_be_chosen(admin, name, folder):
    admin.add(
        name,
        folder(
            {
                "words.txt": "Doctor is the title of a holder of a degree in law.",
                "meaning.txt": "The physician treats sick patients.",
            }
        ),
    )
    for fusion in ("score", "rank"):
        best = [
            documents(admin, name, "medical doctor for illness", fusion=fusion, keyword_weight=weight)[0]
            for weight in (1, 0)
        ]
        assert best == ["words.txt", "meaning.txt"]


def test_phrasings_are_embedded_in_one_call_and_each_placing_is_explained(
    admin, name, folder, remote, embedding_server
):
    admin.apply(
        Collection(
            name=name,
            embedder=remote(query_prefix="query: ", document_prefix="passage: ", api_key="hush-hush"),
        )
    )
    admin.add(name, folder({"a.txt": "walrus", "b.txt": "otter"}))
    assert embedding_server.requests[-1]["input"][0].startswith("passage: ")
    hits = admin.search(name, "walrus", phrasings=["otter"], explain=True).hits
    assert (
        embedding_server.requests[-1].items()
        >= {"input": ["query: otter", "query: walrus"], "authorization": "Bearer hush-hush"}.items()
    )
    placings = {(each.ranking, each.query): each.rank for each in hits[1].explanation}
    assert placings == {("keyword", "otter"): 1, ("vector", "otter"): 1, ("vector", "walrus"): 2}


def test_a_reader_of_50_far_passages_among_50000_gets_ten_hits(admin, account, group, folder, remote):
    def table(word, rows):
        return "\n".join(
            ["question,answer", *(f",{word} {number % 97} {number % 89}" for number in range(rows))]
        )

    admin.apply(Collection(name=group, readers=["everyone"], embedder=remote(dimensions=8)))
    admin.add(
        group, folder({f"{part}.csv": table("walrus", 9990) for part in range(5)}), readers=[f"group:{group}"]
    )
    admin.add(group, folder({"open.csv": table("otter", 50)}))
    reader = account().client
    for mode in ("hybrid", "vector"):
        assert documents(reader, group, mode=mode) == ["open.csv"] * 10
    assert len(documents(admin, group, mode="vector", limit=200)) == 200
    admin.delete("collection", group)


def test_a_common_word_finds_a_passage_only_if_the_query_has_no_other(admin, name, folder):
    admin.add(name, folder({"it.txt": "Call IT about the printer.", "otter.txt": "An otter swims."}))
    assert documents(admin, name, "where is the otter", mode="keyword") == ["otter.txt"]
    assert documents(admin, name, "IT", mode="keyword") == ["it.txt"]
    assert documents(admin, name, "?!", mode="keyword") == []


def test_the_words_that_phrase_a_question_do_not_outweigh_its_subject(admin, name, folder):
    files = {
        "chatter.txt": "I asked what we should do, and how you would know which of us has been paid.",
        "leave.txt": "Parental leave is paid for twelve weeks.",
    }
    admin.add(name, folder(files))
    question = "What should I do, and how would we know which leave has been paid?"
    assert documents(admin, name, question, mode="keyword") == ["leave.txt", "chatter.txt"]


@pytest.mark.parametrize(
    ("query", "kept"),
    [
        ("How do I book a trip? What's the limit?", "book trip? limit?"),
        ("What does the WHO say about vitamin A in the US?", "WHO say vitamin A US?"),
        ("Can I ask Will about Schedule I", "ask Will Schedule I"),
        ("who is on-call for do_work", "on-call do_work"),
        ('where is "to be or not to be" from', '"to be or not to be"'),
        ("time off before May, not after", "time off before May, not after"),
        ("who are we ?", "who are we ?"),
    ],
)
def test_names_compounds_and_quotations_are_not_taken_for_question_words(query, kept):
    assert drop_question_words(query) == kept


def test_a_generated_file_name_is_not_embedded_but_is_found(admin, name, folder, remote, embedding_server):
    names = ["4137", "3f2a9c41d07be655", "Leave 0b9e7c52-11aa-4c0e-9d3f-5a6b7c8d9e0f", "Facade 2031"]
    admin.apply(Collection(name=name, embedder=remote()))
    admin.add(name, folder({f"{each}.txt": f"Walrus {number}." for number, each in enumerate(names)}))
    embedded = {text for request in embedding_server.requests for text in request["input"]}
    assert embedded >= {"Walrus 0.", "Walrus 1.", "Leave\nWalrus 2.", "Facade 2031\nWalrus 3."}
    assert documents(admin, name, names[1], mode="keyword") == [f"{names[1]}.txt"]
