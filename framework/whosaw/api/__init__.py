"""What `whosaw.run`, `whosaw.audit` and the commands have in common."""
