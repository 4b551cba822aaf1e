"""The one reader under every domain: from a file or Python data to checked columns."""
