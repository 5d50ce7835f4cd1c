from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.v1.passages_pb2 import Passage
from citewell_agent.answering.attached import AttachedFile, fit_files, sources_in
from citewell_agent.answering.tokens import tokens_in
from citewell_common.internal.v1.retrieval_pb2 import ExtractResponse


def file_of(index, passage_count, words):
    passages = [Passage(text=f"p{page} " + "word " * words, page=page) for page in range(passage_count)]
    return AttachedFile(str(index), f"file-{index}.pdf", ExtractResponse(passages=passages))


@settings(deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(1, 600), st.integers(0, 200)), min_size=1, max_size=20),
    st.sampled_from([4000, 32_000, 1_000_000]),
)
def test_each_file_shows_its_start_within_the_room_and_the_numbers(sizes, window):
    files = fit_files([file_of(index, *size) for index, size in enumerate(sizes)], window, "owner")
    assert len(sources_in(files)) <= 200
    frames = 25 * len(files)  # for each file's tags, name and the mark of a cut
    assert sum(tokens_in(file.for_prompt()) for file in files) <= 0.35 * window + frames
    for file in files:
        shown = "\n\n".join(source.text for source in file.sources)
        whole = "\n\n".join(passage.text for passage in file.passages)
        assert shown
        assert whole.startswith(shown)
        assert ("The rest was cut" in file.for_prompt()) == (shown != whole)
        for source in file.sources:
            assert not source.HasField("page") or source.text.count("p") == 1
