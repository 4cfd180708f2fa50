"""The SQLite store, search, and the match-or-new decision."""
