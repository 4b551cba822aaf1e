"""MPyC alone on one job: of the peers, only it uses Shamir's scheme."""

import sys

from harness import publish
from shared_peers import mpyc

if __name__ == "__main__":
    publish({"MPyC": mpyc(sys.argv[1])})
