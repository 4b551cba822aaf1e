"""Audits and runs as HTML. The modules work out what to show, and the templates word it."""
