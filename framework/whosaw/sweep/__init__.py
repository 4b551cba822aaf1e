"""Repeats scenarios over settings and trials, and tabulates what it measures."""
