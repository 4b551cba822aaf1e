"""whosaw's side of each comparison. Every function checks its result and returns `Figures`."""
