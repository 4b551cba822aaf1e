"""The protocols that ship with whosaw, one sub-package for each family."""
