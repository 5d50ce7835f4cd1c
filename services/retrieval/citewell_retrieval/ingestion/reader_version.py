"""The version of the code in `parsing`, which each document records."""

from citewell_retrieval.tables import documents

# Raise it when a change to `parsing` is worth reading every stored file again. 0.1.0's reader is 1.
READER_VERSION = 2

AWAITS_REREAD = documents.c.live_revision.is_not(None) & (documents.c.tried_reader_version < READER_VERSION)
