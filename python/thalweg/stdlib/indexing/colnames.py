"""The columns that searches add. Programs written for Pathway import them under these names."""

from thalweg.stdlib.indexing._search import IDS, SCORES

_INDEX_REPLY = "_pw_index_reply"
_MATCHED_ID = IDS
_QUERY_ID = "_pw_query_id"
_SCORE = SCORES
