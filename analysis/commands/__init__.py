"""Thin commands, which join the `decklab` command through entry points."""
