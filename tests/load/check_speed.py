"""How much CPU time the check adds to an answer, and whether it holds up other work: `make check-speed`."""

import random
import re
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from citewell.v1.agents_pb2 import AGENT_MODE_CLASSIC, Agent
from citewell.v1.evidence_pb2 import CHECK_METHOD_ENTAILMENT
from citewell.v1.models_pb2 import PROVIDER_OPENAI, Model
from tests.load.targets import Targets
from tests.support.model_server import ModelServer, Says
from tests.support.stack import Stack

HANDBOOK = Path(__file__).parents[2] / "examples/company-handbook"
QUESTIONS = [
    "How much annual leave do I get, and can I carry it over?",
    "What are the rules for parental leave?",
    "Which travel expenses are reimbursed?",
    "What do I do when I am sick?",
    "May I take a side job or accept gifts?",
]
USUAL_SENTENCES = 7  # about 130 words, as a chat model's answer has
LONG_SENTENCES = 28, 280
SENTENCE = re.compile(r"(?<=[.\n] |\n\n)[A-Z][^.\n|\[\]]{60,200}(?=\.\s)")


def reworded_answer(call, sentences):
    """Add words to sentences of the sources, so that the cheap methods leave them to the entailment model."""
    prompt = "\n".join(message["content"] for message in call.body["messages"])
    _, *parts = re.split(r"(?m)^(\[\d+\]) ", prompt)
    found = [
        f"{sentence} in most cases {marker}."
        for marker, text in zip(parts[::2], parts[1::2], strict=True)
        for sentence in SENTENCE.findall(text)
    ]
    return " ".join(random.Random(1).choices(found, k=sentences))


class Benchmark:
    def __init__(self, stack, server):
        self._stack = stack
        self._server = server
        self._client = stack.client()
        self._client.add("handbook", HANDBOOK)
        self._client.apply(
            Model(name="script", provider=PROVIDER_OPENAI, model="m", base_url=f"{server.url}/v1"),
            Agent(name="handbook", model="script", collections=["handbook"], mode=AGENT_MODE_CLASSIC),
        )
        self.ask(QUESTIONS[0], USUAL_SENTENCES)  # loads the entailment model

    def ask(self, question, sentences):
        """Ask for an answer of this many sentences. With none, the model only greets."""
        self._server.script(lambda call: Says([reworded_answer(call, sentences) or "Hello!"]))
        return self._client.ask(question, agent="handbook")

    def added_cpu_seconds(self, sentences):
        added = []
        statements = []
        for question in QUESTIONS:
            baseline, _ = self._cpu_seconds(question, 0)
            seconds, run = self._cpu_seconds(question, sentences)
            added.append(seconds - baseline)
            statements += run.evidence.statements
        inferred = sum(each.method == CHECK_METHOD_ENTAILMENT for each in statements) / len(statements)
        median = statistics.median(added)
        print(f"{sentences} sentences, {inferred:.0%} decided by the model: {median:.2f} CPU s")
        return median

    def slowest_greeting_during_a_long_check(self):
        """A check on the event loop would make a greeting wait until it ends."""
        waits = []
        with ThreadPoolExecutor() as pool:
            checking = pool.submit(list, self._stream_long_answer())
            while not checking.done():
                started = time.monotonic()
                self.ask(QUESTIONS[0], 0)
                waits.append(time.monotonic() - started)
        print(f"{len(waits)} greetings were answered during one long check")
        return max(waits)

    def _stream_long_answer(self):
        """Return the rest of its stream, which ends when it has been checked."""
        self._server.script(lambda call: Says([reworded_answer(call, max(LONG_SENTENCES))]))
        pieces = self._client.stream(QUESTIONS[0], agent="handbook")
        next(iter(pieces))
        return pieces

    def _cpu_seconds(self, question, sentences):
        before = self._stack.cpu_seconds()
        run = self.ask(question, sentences)
        used = self._stack.cpu_seconds() - before
        return used["agent"] + used["retrieval"], run


def measure(benchmark):
    targets = Targets()
    targets.at_most("CPU seconds added to a usual answer", benchmark.added_cpu_seconds(USUAL_SENTENCES), 0.4)
    shorter, longer = map(benchmark.added_cpu_seconds, LONG_SENTENCES)
    targets.at_most("growth for ten times the length", longer / shorter, 13)
    slowest = benchmark.slowest_greeting_during_a_long_check()
    targets.at_most("seconds for the slowest other answer during a long check", slowest, 1)
    return targets.missed


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, Stack(Path(scratch, "home")) as stack, ModelServer() as server:
        sys.exit(measure(Benchmark(stack, server)))
