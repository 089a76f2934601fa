"""Paint the sample sheet of motifs. Points are complex numbers, in pixels, with y down."""

import cv2
import numpy as np
from figures import ROOT
from PIL import Image

from styleloom.core.inks.codes import unpack_rgb

HEIGHT, WIDTH = 1800, 2400
PAPER = 0xF8F3E8
# A pigment is its color at the base of a shape, and at the tip.
type Pigment = tuple[int, int]
CORAL, BLUSH, OCHRE = (0xB02E33, 0xF08566), (0xD0607A, 0xF6C3BC), (0xC97A1E, 0xF2C75C)
BLUE, INDIGO = (0x2F4C86, 0x8FB0D6), (0x1C2440, 0x34436E)
GREEN, SAGE, OLIVE = (0x24503F, 0x5F9168), (0x4F7F76, 0xA5C2AC), (0x5C6F35, 0xA9B464)
STEM, TWIG = (0x3F5C3A, 0x587A48), (0x842C2C, 0x9C3E38)
UP = -1j


class Painter:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.grain = 0.7 * self.create_noise(2.5) + 0.5 * self.create_noise(6)
        self.wash = 0.7 * self.create_noise(55) + 0.35 * self.create_noise(18)
        shade = 1 + 0.007 * self.grain - np.linspace(0, 0.04, WIDTH, dtype=np.float32)
        self.sheet = shade[..., None] * unpack_rgb(np.array(PAPER)).astype(np.float32)

    def create_noise(self, period: float) -> np.ndarray:
        coarse = self.rng.standard_normal((int(HEIGHT / period), int(WIDTH / period)), np.float32)
        return cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)

    def create_wobble(self, count: int, knot_count: int) -> np.ndarray:
        knots = self.rng.standard_normal((1, knot_count))
        return cv2.resize(knots, (count, 1), interpolation=cv2.INTER_CUBIC)[0]

    def fill_shape(
        self, outline: np.ndarray, base: complex, tip: complex, pigment: Pigment, opacity: float = 1
    ) -> None:
        """Paint a wash that is mottled, and darker where it dried at the edge."""
        points = np.stack([outline.real, outline.imag], 1)
        left, top, width, height = cv2.boundingRect(points.astype(np.int32))
        left, top, width, height = left - 4, top - 4, width + 9, height + 9
        window = np.s_[top : top + height, left : left + width]
        fine = np.zeros((4 * height, 4 * width), np.uint8)
        cv2.fillPoly(fine, [(4 * (points - (left, top))).astype(np.int32)], 255)
        mask = cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA) / np.float32(255)
        y, x = np.ogrid[window]
        wash = self.wash[window][::-1] * self.rng.choice([-1, 1])
        ramp = (((x + 1j * y - base) / (tip - base)).real + 0.13 * wash).clip(0, 1)[..., None]
        dark, light = unpack_rgb(np.array(pigment))
        edge = 1 - cv2.GaussianBlur(mask, (0, 0), 2.5)
        density = self.rng.uniform(0.88, 1.12) + 0.09 * wash + 0.035 * self.grain[window]
        color = (dark + (light - dark) * ramp**0.8) ** (density + 0.7 * edge)[..., None]
        alpha = opacity * cv2.GaussianBlur(mask, (0, 0), 0.6)[..., None]
        self.sheet[window] += alpha * (color - self.sheet[window])

    def paint_stroke(
        self, path: np.ndarray, widths: np.ndarray, pigment: Pigment, opacity: float = 1
    ) -> None:
        normals = 1j * np.sign(np.gradient(path))
        outline = np.concatenate([path + widths * normals, (path - widths * normals)[::-1]])
        self.fill_shape(outline, path[0], path[-1], pigment, opacity)

    def paint_line(
        self, path: np.ndarray, width: float, pigment: Pigment, opacity: float = 1
    ) -> None:
        self.paint_stroke(path, np.linspace(width, 0.4 * width, len(path)), pigment, opacity)

    def paint_leaf(self, base: complex, reach: complex, pigment: Pigment, ratio: float) -> None:
        path = create_arc(base, reach, self.rng.uniform(-0.14, 0.14))
        profile = np.sin(np.pi * np.linspace(0, 1, len(path)) ** 0.8).clip(0) ** 1.1
        widths = ratio * abs(reach) * profile * (1 + 0.05 * self.create_wobble(len(path), 9))
        self.paint_stroke(path, widths + 0.8, pigment)
        half = path + 0.5j * widths * np.sign(np.gradient(path))
        self.paint_stroke(half, 0.45 * widths, (pigment[0], pigment[0]), 0.3)
        self.paint_line(path[4:-8], 1.2 + abs(reach) / 110, (0xD5DDB5, 0xD5DDB5), 0.75)

    def paint_petal(self, base: complex, reach: complex, pigment: Pigment, ratio: float) -> None:
        angles = np.linspace(0, 2 * np.pi, 160)
        along = (1 - np.cos(angles)) / 2
        across = ratio * np.sin(angles) * along**0.45
        ruffle = 1 + along * (0.035 * self.create_wobble(160, 12) + 0.012 * np.sin(19 * angles))
        outline, line = base + reach * (along + 1j * across) * ruffle, (pigment[0], pigment[0])
        self.fill_shape(outline, base, base + reach, pigment)
        # Drawn lines survive the reduction to a few inks, where the shading does not.
        for side in (outline[12:66], outline[148:94:-1]):
            swell = np.sin(np.linspace(0, np.pi, len(side)))
            self.paint_stroke(side, 0.4 + (0.6 + abs(reach) / 80) * swell, line, 0.9)
        for offset in np.linspace(-0.75, 0.75, int(abs(reach) * ratio / 14)):
            end = reach * self.rng.uniform(0.5, 0.85) * np.exp(0.75j * ratio * offset)
            vein = create_arc(base, end, -0.08 * offset)
            self.paint_line(vein, self.rng.uniform(1.5, 3), line, 0.55)

    def paint_dot(self, center: complex, radius: float, pigment: Pigment) -> None:
        circle = np.exp(2j * np.pi * np.arange(48) / 48) * (1 + 0.04 * self.create_wobble(48, 6))
        corner = radius * (0.7 + 0.7j)
        self.fill_shape(center + radius * circle, center + corner, center - corner, pigment)

    def paint_flower(
        self,
        center: complex,
        radius: float,
        pigment: Pigment,
        petal_count: int,
        layer_count: int = 1,
        eye: Pigment = OCHRE,
    ) -> None:
        for scale in 0.74 ** np.arange(layer_count):
            phase = self.rng.random()
            for index in self.rng.permutation(petal_count):
                turn = np.exp(2j * np.pi * (index + phase + self.rng.normal(0, 0.07)) / petal_count)
                reach = radius * scale * self.rng.uniform(0.9, 1.04) * turn
                self.paint_petal(center, reach, pigment, min(0.68, 3.3 / petal_count))
        self.paint_dot(center, 0.16 * radius, eye)
        for turn in np.exp(2j * np.pi * np.linspace(0, 1, int(radius / 6), endpoint=False)):
            reach = radius * self.rng.uniform(0.22, 0.33) * turn
            self.paint_line(create_arc(center + 0.5 * reach, 0.5 * reach, 0.1), 1.5, eye)
            self.paint_dot(center + reach, 2 + radius / 70, eye)

    def paint_sprig(
        self, base: complex, reach: complex, pigment: Pigment, count: int, ratio: float, size: float
    ) -> None:
        path = create_arc(base, reach, self.rng.choice([-0.1, 0.1]))
        self.paint_line(path, 5, STEM)
        for number, index in enumerate(np.linspace(10, len(path) - 3, count).astype(int)):
            turn = np.exp(1j * (-1) ** number * self.rng.uniform(0.7, 1))
            length = size * (1.1 - 0.5 * index / len(path))
            heading = np.sign(path[index + 1] - path[index])
            self.paint_leaf(path[index], length * heading * turn, pigment, ratio)
        self.paint_leaf(path[-2], 0.65 * size * np.sign(path[-1] - path[-2]), pigment, ratio)

    def paint_branches(self, base: complex, reach: complex, count: int) -> list[complex]:
        """Paint a forked twig, and return its tips."""
        path = create_arc(base, reach, 0.08)
        self.paint_line(path, 4.5, TWIG)
        tips = [path[-1]]
        for number, index in enumerate(np.linspace(18, len(path) - 10, count).astype(int)):
            side = (-1) ** number
            branch = reach * (0.44 - 0.3 * index / len(path)) * np.exp(0.75j * side)
            self.paint_line(create_arc(path[index], branch, 0.1 * side), 3.2, TWIG)
            tips.append(path[index] + branch)
        return tips


def create_arc(start: complex, reach: complex, bend: float) -> np.ndarray:
    steps = np.linspace(0, 1, 64)
    return start + reach * (steps + 4j * bend * steps * (1 - steps))


def paint_sheet(seed: int = 3) -> np.ndarray:
    painter = Painter(seed)
    for center, radius, pigment, petal_count, layer_count, eye, leaf, leaf_angles in (
        (380 + 390j, 215, CORAL, 5, 2, INDIGO, GREEN, (0.7, 1.35, 3.9)),
        (1090 + 390j, 205, BLUSH, 7, 3, OCHRE, SAGE, (2.0, 2.7, 5.3)),
    ):
        for angle in leaf_angles:
            turn = np.exp(1j * angle)
            painter.paint_leaf(center + 110 * turn, 235 * turn, leaf, 0.25)
        painter.paint_flower(center, radius, pigment, petal_count, layer_count, eye)
    for center, radius, pigment, petal_count, eye in (
        (1670 + 250j, 160, OCHRE, 13, TWIG),
        (2130 + 240j, 140, BLUE, 6, INDIGO),
    ):
        stem = create_arc(center, 30 + 440j, 0.08)[::-1]
        painter.paint_line(stem, 6.5, STEM)
        painter.paint_leaf(stem[12], 190 * UP * np.exp(0.85j), OLIVE, 0.18)
        painter.paint_leaf(stem[20], 160 * UP * np.exp(-1.1j), GREEN, 0.18)
        painter.paint_flower(center, radius, pigment, petal_count, 2, eye)
    painter.paint_sprig(260 + 1400j, 450 * UP, GREEN, 8, 0.22, 190)
    painter.paint_sprig(720 + 1400j, 460 * UP, SAGE, 9, 0.36, 135)
    painter.paint_sprig(1160 + 1400j, 470 * UP, OLIVE, 20, 0.13, 165)
    for tip in painter.paint_branches(1620 + 1390j, 450 * UP, 6):
        painter.paint_dot(tip, painter.rng.uniform(27, 35), CORAL)
        painter.paint_dot(tip - 8 - 12j, 4, INDIGO)
    for tip in painter.paint_branches(2090 + 1390j, 440 * UP, 4):
        painter.paint_flower(tip, painter.rng.uniform(56, 68), BLUSH, 5)
    for x, radius, pigment, eye in (
        (220, 68, BLUE, OCHRE),
        (560, 62, OCHRE, TWIG),
        (900, 56, CORAL, OCHRE),
    ):
        painter.paint_flower(x + 1610j, radius, pigment, 5, eye=eye)
    painter.paint_leaf(1230 + 1690j, 150 * UP, SAGE, 0.26)
    painter.paint_sprig(1560 + 1700j, 110 * UP, GREEN, 2, 0.26, 80)
    for offset in (0, 46 + 14j, 12 + 47j):
        painter.paint_dot(1870 + 1590j + offset, 21, BLUE)
    painter.paint_dot(2200 + 1610j, 26, BLUSH)
    return painter.sheet.clip(0, 1)


if __name__ == "__main__":
    pixels = (255 * paint_sheet()).round().astype(np.uint8)
    Image.fromarray(pixels).save(ROOT / "samples/motifs_floral.jpg", quality=90, dpi=(300, 300))
