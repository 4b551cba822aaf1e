"""The inputs that whosaw and its peers are both timed on. They need numpy alone."""
