"""What expressions and templates have in common."""

import json
import resource
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import anyio
import anyio.to_process

from citewell.errors import InvalidArgument

_SECONDS = 30
_MEMORY_BYTES = 3 * 2**30


class FormulaError(InvalidArgument):
    pass


@dataclass(frozen=True)
class Formula:
    source: str
    compute: Callable[[str, dict[str, Any]], Any]  # from the source and the variables
    reads: frozenset[str] | None  # keys of the state; none if it may read any
    needs: frozenset[str]  # those of them without which it fails
    may_be_slow: bool

    async def evaluate(self, state: Mapping[str, bytes], run: str) -> Any:
        """The state's values and `run` are JSON. What may take long is kept out of the service's process."""
        if not self.may_be_slow:
            return self._computed(state, run)
        try:
            with anyio.fail_after(_SECONDS):
                return await anyio.to_process.run_sync(self._confined, dict(state), run, cancellable=True)
        except TimeoutError:
            raise self.failure(f"it takes more than {_SECONDS} s") from None
        except (anyio.BrokenWorkerProcess, MemoryError):
            raise self.failure("it takes too much memory") from None

    def failure(self, cause: str) -> FormulaError:
        shown = " ".join(self.source.split())
        return FormulaError(f"{cause}, in `{shown[:150]}{'…' * (len(shown) > 150)}`")

    def _confined(self, state: Mapping[str, bytes], run: str) -> Any:
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
        return self._computed(state, run)

    def _computed(self, state: Mapping[str, bytes], run: str) -> Any:
        variables = {
            "state": {key: json.loads(value) for key, value in state.items()},
            "run": json.loads(run),
        }
        try:
            return self.compute(self.source, variables)
        except FormulaError as error:
            raise self.failure(str(error)[:500]) from None
