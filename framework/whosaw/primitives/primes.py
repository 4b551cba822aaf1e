"""The primes of a key."""

import gmpy2

from whosaw.runtime.randomness import Random

_AT_ONCE = 64
_SIEVES = gmpy2.primorial(1 << 8), gmpy2.primorial(1 << 16)


def random_prime(least: int, spread: int, coprime_to: int, random: Random) -> int:
    """A uniform prime p ≡ 3 mod 4 from `least` on, for which (p − 1)/2 is `coprime_to` a number.

    Every cheap condition comes before the one modular power that a candidate costs. That power is
    Fermat's test, in the form that lets another party's thread search at the same time.
    """
    while True:
        for offset in random.below(spread, _AT_ONCE).tolist():
            p = gmpy2.mpz(least + offset | 3)
            if (
                all(gmpy2.gcd(sieve % p, p) == 1 for sieve in _SIEVES)
                and gmpy2.gcd(p // 2, coprime_to) == 1
                and gmpy2.powmod_base_list([2], p - 1, p) == [1]
                and gmpy2.is_prime(p)
            ):
                return int(p)
