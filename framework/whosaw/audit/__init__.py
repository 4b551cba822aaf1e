"""The leakage audit: views, twin worlds, checks and reconstruction."""
