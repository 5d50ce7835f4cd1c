"""How much of a prompt the sources may take."""

from dataclasses import dataclass, replace

from citewell_agent.answering.tokens import tokens_in
from citewell_common.models.sizes import fractional_tokens

# With the instructions and the question, a prompt then has about 8,000 tokens.
DEFAULT_TOKENS = 7600


@dataclass(frozen=True)
class ContextBudget:
    """Two limits on the sources as they are presented. Either may be absent."""

    # What is worth paying for, by the likely count.
    tokens: int | None = DEFAULT_TOKENS
    # What the model's window has room for, by a count that errs on the high side.
    room: int | None = None

    def fits(self, text: str) -> bool:
        if self.room is not None and tokens_in(text) > self.room:
            return False
        return self.tokens is None or fractional_tokens(text) <= self.tokens

    def room_only(self) -> "ContextBudget":
        """Return the budget for sources that someone has asked for by number or by name."""
        return replace(self, tokens=None)
