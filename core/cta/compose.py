"""From attention to a grade: each token maps its group's colors in the content to the style's."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..color.spaces import compute_luma
from ..color.transfer import compute_non_blankness
from ..image.repeat import Repeat
from .attention import Attention, compute_attention, convert_threshold
from .bilateral_grid import fit_grid
from .curves import Histograms, extract_chroma, extract_luma, fit_curves
from .grade import Grade
from .smoothing import compute_smoothing_matrix
from .tokens import BIN_COUNT, Samples, Tokens
from .unmatched import limit_global_curve, protect_skin, score_style_traits

HAZE_REDUCTION = 0.5


def compose_grade(
    samples: Samples, content: Tokens, style: Tokens, threshold: float | None, repeat: Repeat
) -> Grade:
    selectivity = convert_threshold(threshold, content, style)
    smoothing = compute_smoothing_matrix(content)
    within_content, to_style = (
        Attention(*(smoothing @ x for x in compute_attention(content, keys, selectivity)))
        for keys in (content, style)
    )
    source, source_hues = _gather_colors(within_content, content)
    target, target_hues = _gather_colors(to_style, style)
    offsets, gains = fit_curves(source, target, F.pad(content.weights, (0, 0, 0, 1)))

    # The strong group gives each token its own curve; the rest share the global one.
    matched = offsets[:, :-1] + target_hues - gains[:, :-1] * source_hues
    traits = score_style_traits(Histograms(*(field[:, -1:] for field in target)))
    unmatched = limit_global_curve(offsets[:, -1:], traits)
    # Shadows that are lifted above the global curve read as haze.
    darkness = torch.linspace(1, 0, BIN_COUNT, device=matched.device)[:, None].square()
    matched -= HAZE_REDUCTION * darkness * extract_luma(matched - unmatched).relu_()
    presence = to_style.presence[..., None] * traits.is_scene
    values = (
        unmatched.lerp(matched, presence),
        gains[:, -1:].lerp(gains[:, :-1], presence),
        to_style.similarity,
    )
    maps = samples.superpixels.unpool_samples(torch.cat([x.flatten(2) for x in values], 2))
    offsets, gains, similarity = maps.split([3 * BIN_COUNT, 1, 1], 1)

    color = samples.color
    graded = (offsets.unflatten(1, (BIN_COUNT, 3)) * samples.bin_weights[:, :, None]).sum(1)
    graded += compute_luma(color).lerp(color, gains)
    change = protect_skin(color, graded, similarity, traits) - color
    # A blank frame gets a uniform change, because any added contrast would amplify its noise.
    non_blankness = compute_non_blankness(color.flatten(2).mT)[:, None, None, None]
    change = change.mean((2, 3), keepdim=True).lerp(change, non_blankness)
    return Grade(fit_grid(samples, change, repeat), repeat)


def _gather_colors(attention: Attention, keys: Tokens) -> tuple[Histograms, Tensor]:
    """Return the tone head's histograms, then the whole image's; and the hue head's correction.

    The correction is the chroma that the hue head sees beyond the tone head, at equal luma.
    """
    key_weights = keys.weights.mT.expand(len(attention.tone), -1, -1)
    tone = Histograms.from_sums(
        keys.average_histograms(torch.cat([attention.tone, key_weights], 1))
    )
    hue = Histograms.from_sums(keys.average_histograms(attention.hue))
    return tone, extract_chroma(hue.mass.mT @ (hue.color - tone.color[:, :-1]))
