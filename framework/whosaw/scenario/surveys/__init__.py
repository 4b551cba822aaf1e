"""What a sample holds, worked out with no catalogue, for `whosaw draft`."""
