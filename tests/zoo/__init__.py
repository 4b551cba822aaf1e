"""Small protocols whose leaks are known, to measure the audit with."""
