"""Scenario files, the domains of private inputs, and readers of data files."""
