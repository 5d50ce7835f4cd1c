"""What all steps share: how one leads to the next, attempts, and the rules for writes."""
