"""One party on its own machine: keys, links, the files that let it resume, and its receipt.

A party is two processes. The first plays the protocol, and writes its messages to each peer as one
stream of bytes in a file. The second, its courier, copies those streams over TLS and parses none of
them. So no computation, however long it holds the interpreter, can silence a party's links.
"""
