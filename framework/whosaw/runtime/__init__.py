"""Parties, messages, randomness, transports and transcripts. Nothing here knows a primitive."""
