"""Transcripts and secrets: their format, and writing, reading, verifying and replaying them."""
