import base64
from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from citewell import Client
from citewell_cli.options import Metadata, ModifiedAfter, ModifiedBefore, Paths, document_filter
from citewell_cli.output import AsJson, place_of, show, show_json, tell
from citewell_cli.passages import with_aligned_tables
from citewell_cli.times import format_local_time


def search(
    collection: Annotated[str, typer.Argument(help="One, or several separated by commas.")],
    query: Annotated[str, typer.Argument(help="May be left out with --image.")] = "",
    limit: Annotated[int | None, typer.Option(help="How many hits; by default 10.")] = None,
    mode: Annotated[str, typer.Option(metavar="hybrid|keyword|vector")] = "hybrid",
    path: Paths = None,
    metadata: Metadata = None,
    modified_after: ModifiedAfter = None,
    modified_before: ModifiedBefore = None,
    phrasing: Annotated[list[str] | None, typer.Option(help="The query in other words. Repeatable.")] = None,
    image: Annotated[Path | None, typer.Option(help="Search with this picture.")] = None,
    min_score: Annotated[
        float | None, typer.Option(help="Leave out hits that score less, from 0 to 1.")
    ] = None,
    max_tokens: Annotated[
        int | None, typer.Option(help="Stop before the hits pass this many tokens.")
    ] = None,
    deduplicate: Annotated[
        bool, typer.Option("--deduplicate", help="Leave out repeats of a better hit.")
    ] = False,
    rerank: Annotated[bool | None, typer.Option(help="By default, if the collection has a reranker.")] = None,
    exact_spelling: Annotated[bool, typer.Option("--exact-spelling", help="Don't correct typos.")] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show each hit's place in each ranking.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    found = Client().search(
        [name.strip() for name in collection.split(",")],
        query,
        limit=limit,
        mode=mode,
        phrasings=phrasing,
        image=base64.b64encode(image.read_bytes()).decode() if image else None,
        min_score=min_score,
        max_tokens=max_tokens,
        deduplicate=deduplicate,
        rerank=rerank,
        exact_spelling=exact_spelling,
        explain=explain,
        **document_filter(path, metadata, modified_after, modified_before),
    )
    for warning in found.warnings:
        tell(f"warning: {warning}")
    if as_json:
        show_json(found)
        return
    if found.corrected_query:
        tell(f"Searched for: {found.corrected_query}")
    for rank, hit in enumerate(found.hits, 1):
        placings = "".join(f"; {each.ranking} #{each.rank} {each.score:.2f}" for each in hit.explanation)
        text = indent(with_aligned_tables(hit.text), "   ")
        modified = format_local_time(hit.modified_time)
        show(f"{rank}. {place_of(hit)}  (score {hit.score:.2f}{placings})  modified {modified}\n{text}\n")
    if found.filter_matches_nothing:
        tell("No document that you may read matches the filter.")
    elif not found.hits:
        tell("Nothing was found.")
