"""The kinds of private input that a role can hold."""
