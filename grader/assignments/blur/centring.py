"""Explains wrong features as a choice of filter, of centring and of scale."""

from collections.abc import Callable, Iterator

import numpy as np

from grader.checks.diagnosis import Clues, common_factor, describe_factor, matches

EACH_ITS_OWN = "a mean for each image, over its pixels, where it should be each pixel's mean over the images"
_STACK = "The Laplacian is taken of the whole stack, and so across examples. Filter each image by itself."


def _centrings(images: np.ndarray, pixels: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """`images` is what should be centred, and `pixels` what it was made of, between 0 and 1."""
    mean = sum(images) / len(images)
    yield "", images - mean
    yield "The mean image is not removed: is the result of the subtraction or of the call kept?", images
    yield f"It removes {EACH_ITS_OWN}.", images - images.mean(axis=(1, 2), keepdims=True)
    yield "It removes one mean of all pixels, where each pixel needs its own.", images - images.mean()
    for axis, line in ((1, "column"), (2, "row")):
        text = f"It removes the mean of each image's {line}s, not the mean over the examples."
        yield text, images - images.mean(axis=axis, keepdims=True)
    yield "The mean is added, not subtracted.", images + mean
    yield "The mean is subtracted twice.", images - 2 * mean
    yield "It subtracts the sum of the images, not their mean.", images - sum(images)
    yield "It divides by the mean image, where it should subtract it.", images / mean
    yield "It removes the mean of the unfiltered images, not of the filtered ones.", images - pixels.mean(0)
    yield "It removes a mean that was taken before the division by 255.", images - 255 * mean
    yield "It removes the mean of the original pixels of 0 to 255.", images - 255 * pixels.mean(0)
    yield "It also divides by each pixel's standard deviation.", (images - mean) / images.std(axis=0)
    yield "It also divides by the standard deviation.", (images - mean) / (images - mean).std()
    yield "It takes the absolute value after the mean is removed.", np.abs(images - mean)
    yield "Negative values are cut off after the mean is removed.", np.maximum(images - mean, 0)
    yield "The last image is not centred: the loop ends early.", np.r_[images[:-1] - mean, images[-1:]]
    yield "Only the first image is centred: does the loop return early?", np.r_[images[:1] - mean, images[1:]]
    running = images.copy()
    for image in running:
        image -= running.mean(axis=0)
    yield (
        "The mean is computed again for each image, when some are centred already. Compute it once.",
        running,
    )


def _scalings(images: np.ndarray, pixels: np.ndarray) -> dict[str, np.ndarray]:
    low, high = (reduce(pixels, axis=(1, 2), keepdims=True) for reduce in (np.min, np.max))
    shift = low if images is pixels else 0
    return {
        "Each image is divided by its own largest pixel, not by 255.": images / high,
        "Each image is stretched from its own darkest to its brightest pixel, not divided by 255.": (
            (images - shift) / (high - low)
        ),
    }


def raw_filters(pixels: np.ndarray, filtered: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "": pixels,
        "The Laplacian is taken, but the 'raw' features have none.": filtered,
        **_scalings(pixels, pixels),
    }


def default_filters(pixels: np.ndarray, filtered: np.ndarray) -> dict[str, np.ndarray]:
    def bend(values: np.ndarray, axis: int) -> np.ndarray:
        widths = [(1, 1) if each == axis else (0, 0) for each in range(values.ndim)]
        return -np.diff(np.pad(values, widths, "edge"), 2, axis)

    across, along = bend(pixels, 0), bend(pixels.reshape(len(pixels), -1), 1).reshape(pixels.shape)
    return {
        "": filtered,
        "These are the raw features: the Laplacian is not taken, or its result is discarded.": pixels,
        _STACK: filtered + across,
        "The Laplacian is taken after flattening, and across examples. Filter each 28×28 image.": (
            along + across
        ),
        "The Laplacian is taken of each image after flattening it, not before.": along,
        "The Laplacian is taken of each row by itself, not of the whole image.": bend(pixels, 2),
        "It takes the absolute value of the Laplacian. Keep its sign.": np.abs(filtered),
        "The Laplacian is computed in bytes, which wrap around. Divide by 255 first.": (
            (-255 * filtered).round() % 256 / 255
        ),
        "It squares the Laplacian.": filtered**2,
        "The Laplacian's negative values are cut off.": np.maximum(filtered, 0),
        "The Laplacian is clipped to the range 0 to 1.": np.clip(filtered, 0, 1),
        "The Laplacian is added to the image, where it should replace it.": pixels + filtered,
        "The Laplacian is subtracted from the image, where it should replace it.": pixels - filtered,
        "The last image is not filtered: the loop ends early.": np.r_[filtered[:-1], pixels[-1:]],
        "The first image is not filtered.": np.r_[pixels[:1], filtered[1:]],
        "Only the first image is filtered.": np.r_[filtered[:1], pixels[1:]],
        **_scalings(filtered, pixels),
    }


def fit(
    got: np.ndarray,
    filters: dict[str, np.ndarray],
    pixels: np.ndarray,
    clues: Clues,
    known: str | None = None,
) -> str | None:
    """The fewest mistakes that give exactly these values. Of several that do, one that is `known` wins."""
    if got.size != pixels.size or len(got) != len(pixels) or matches(got, 0 * got):
        return None
    got = got.reshape(pixels.shape)
    fits: list[list[str]] = []
    for filtering, images in filters.items():
        for centring, value in _centrings(images, pixels):
            if factor := common_factor(got, value):
                scale = "" if abs(factor - 1) < 1e-3 else f"It is {describe_factor(factor, clues)}."
                fits.append([text for text in (filtering, centring, scale) if text])
    fits.sort(key=lambda texts: (known not in texts, len(texts)))
    return " ".join(fits[0]) if fits else None


def observe(
    features: Callable[[np.ndarray], np.ndarray], images: np.ndarray, right: np.ndarray
) -> str | None:
    """Experiments on the differences between examples, which a mean image does not touch."""

    def contrasts(of: np.ndarray) -> np.ndarray:
        return np.diff(features(of), axis=0)

    got, right = contrasts(images), np.diff(right, axis=0)
    if got.shape != right.shape:
        return None
    if not got.any():
        return (
            "Every example has the same features: is there a division with `//`, or one image used for all?"
        )
    if matches(got, right):
        return "The images are scaled and filtered rightly, but what is subtracted is not their mean image."
    if matches(got.reshape(-1, 28, 28)[:, 1:-1, 1:-1], right.reshape(-1, 28, 28)[:, 1:-1, 1:-1]):
        return "Only the border is wrong. skimage's `laplace` repeats the edge pixels there."
    if not matches(contrasts(np.concatenate([images[:1, ::-1], images[1:]]))[2:], got[2:]):
        return "An example's features depend on other examples in more ways than through the mean image."
    negative = contrasts(255 - images)
    if matches(got, got.round()):
        if not matches(negative, -got, 0.01) or np.abs(got).max() < 20:
            return "The values are cut to whole numbers: they are stored in an array of integers."
    elif matches(negative, got, 0.01):
        return "It is not linear: it gives an edge's size without its sign, as a Sobel filter does."
    if not matches(negative, -got, 0.01):
        return "It is not linear in the pixels: look for another filter, or for arithmetic in bytes."
    dot = np.zeros_like(images)
    dot[1, 14, 14] = 255
    response = contrasts(dot)[0].reshape(28, 28)[13:16, 13:16].round(3) + 0.0
    return f"It applies another filter: around one white pixel it gives {response.tolist()}."
