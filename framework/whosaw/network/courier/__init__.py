"""The process that keeps a party's links. It imports neither numpy nor any protocol."""
