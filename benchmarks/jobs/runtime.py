"""Jobs that do nothing but send, so that they time messages and their transcripts."""

from functools import partial
from pathlib import Path

from jobs import Job

_PROTOCOLS = Path(__file__).with_name("protocols") / "runtime.py"


def _write(protocol: str, tiny: str, large: str, folder: Path, is_large: bool) -> Path:
    scenario = folder / "scenario.toml"
    scenario.write_text(
        f"protocol = '{_PROTOCOLS}:{protocol}'\n"
        f"params = {{ {large if is_large else tiny} }}\n"
        'parties.ann = { role = "first", holds.value = 11 }\n'
        'parties.bob = { role = "second", holds.value = 31 }\n'
    )
    return scenario


JOBS = [
    Job(
        "Large messages",
        "3 GB in 2,000 messages",
        partial(_write, "blocks", "blocks = 2, words = 100", "blocks = 1000, words = 187_500"),
    ),
    Job(
        "Small messages",
        "200,000 messages of one number",
        partial(_write, "volleys", "volleys = 2, length = 5", "volleys = 1000, length = 100"),
    ),
]
