"""Claims about the networks, and the verdict that a set of scores gives for each."""

from collections.abc import Iterable
from statistics import mean
from typing import NamedTuple

type Scores = dict[str, list[dict[str, float]]]  # Indexed by variant, seed and metric.

DECIMAL_PLACES = {"sifid": 2, "hue_gap": 4, "psnr": 2, "ssim": 3, "boundary": 3}
LOWER_IS_BETTER = ("sifid", "hue_gap")
MIN_RELATIVE_EFFECT = 0.01  # A floor on the noise estimate, since two seeds can agree by chance.


class Claim(NamedTuple):
    """Variant `better` outperforms `worse` on `metric`; with `allows_tie`, it is not worse."""

    text: str
    metric: str
    better: str
    worse: str
    allows_tie: bool = False


def get_verdict(claim: Claim, better: list[float], worse: list[float]) -> str:
    """Count an effect only if it exceeds the range over seeds and `MIN_RELATIVE_EFFECT`."""
    effect = (mean(better) - mean(worse)) * (-1 if claim.metric in LOWER_IS_BETTER else 1)
    noise = max(max(values) - min(values) for values in (better, worse))
    noise = max(noise, MIN_RELATIVE_EFFECT * abs(mean(worse)))
    if effect < -noise:
        return "**failed**"
    return "**held**" if effect > noise or claim.allows_tie else "no effect"


def format_claims_table(claims: Iterable[Claim], scores: Scores) -> str:
    """Return a Markdown table with every seed's score."""
    rows = [["Claim", "Score", "For", "Against", "Verdict"], ["---"] * 5]
    for claim in claims:
        names = claim.better, claim.worse
        samples = [[metrics[claim.metric] for metrics in scores[name]] for name in names]
        cells = [
            f"{name}: " + ", ".join(f"{x:.{DECIMAL_PLACES[claim.metric]}f}" for x in values)
            for name, values in zip(names, samples, strict=True)
        ]
        arrow = "↓" if claim.metric in LOWER_IS_BETTER else "↑"
        rows.append([claim.text, f"{claim.metric} {arrow}", *cells, get_verdict(claim, *samples)])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
