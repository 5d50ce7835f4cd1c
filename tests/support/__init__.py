"""What the tests and benchmarks share: a real Citewell, and fakes of what lies outside it."""
