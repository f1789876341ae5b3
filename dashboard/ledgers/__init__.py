"""A reconciliation in words and in files, for its pages and its command alike."""
