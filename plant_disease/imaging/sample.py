"""A drawn leaf with spots, for trying the commands without a photo."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

WIDTH, HEIGHT = 1280, 960
SPOTS = ((0.3, -0.4, 26), (0.42, 0.45, 38), (0.55, -0.35, 44), (0.68, 0.3, 24), (0.22, 0.35, 17), (0.76, -0.3, 15))


def on_leaf(along: float, across: float) -> tuple[float, float]:
    """`along` runs from the stalk (0) to the tip (1), `across` from edge (-1) to edge (1)."""
    half_width = 300 * np.sin(np.pi * along**0.75) ** 0.9 if 0 < along < 1 else 0
    x, y = 980 * along, across * half_width - 40 * np.sin(np.pi * along)
    return float(190 + 0.94 * x + 0.33 * y), float(680 - 0.33 * x + 0.94 * y)


def sample_leaf() -> Image.Image:
    image = Image.new("RGB", (WIDTH, HEIGHT), (168, 160, 166))
    draw, steps = ImageDraw.Draw(image), np.linspace(0, 1, 181)
    edge = [on_leaf(t, side * (1 - 0.012 * (i % 5))) for side in (1, -1) for i, t in list(enumerate(steps))[::side]]
    draw.polygon([(x + 14, y + 22) for x, y in edge], (112, 106, 112))
    draw.polygon(edge, (78, 124, 62))
    draw.line([on_leaf(t, 0) for t in np.linspace(-0.1, 0.98, 40)], (146, 174, 104), 9)
    for start in np.linspace(0.04, 0.76, 7):
        for side in (1, -1):
            draw.line(
                [on_leaf(start + 0.18 * t**1.4, 0.9 * side * t) for t in np.linspace(0, 1, 12)], (116, 154, 86), 4
            )
    rings = (
        (1.5, (128, 144, 58)),
        (1.25, (176, 166, 66)),
        (1, (72, 48, 32)),
        (0.8, (122, 86, 52)),
        (0.55, (84, 56, 36)),
        (0.3, (134, 100, 64)),
    )
    for along, across, radius in SPOTS:
        for share, colour in rings:
            draw.circle(on_leaf(along, across), radius * share, colour)
    grain = np.random.default_rng(0).integers(0, 256, (HEIGHT // 8, WIDTH // 8), np.uint8)
    texture = Image.fromarray(grain).resize(image.size, Image.Resampling.BICUBIC).convert("RGB")
    return Image.blend(image.filter(ImageFilter.GaussianBlur(2)), texture, 0.07)
