"""Set intersection: revealed, by oblivious transfer or on Paillier, or left secret-shared.

Import each form from its own module, so that none loads another's libraries.
"""
