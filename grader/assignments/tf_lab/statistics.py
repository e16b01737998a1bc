"""Works out what was subtracted from a split of images, and what it was divided by."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from grader.checks.diagnosis import matches

PIXELS = (0, 1, 2)
LOOSELY = 2e-3  # a small constant may be added to the deviation
Line = tuple[np.ndarray, np.ndarray]  # got = slope · raw + intercept

_AXES = ("image", "row of pixels", "column of pixels", "channel")
_ALL_AXES = [axes for count in (3, 2, 1) for axes in combinations(range(4), count)]
_TRAINING = "the training split"


def line(raw: np.ndarray, got: np.ndarray, axes: tuple[int, ...]) -> Line | None:
    """The slope and the intercept that turn `raw` into `got`, one pair across `axes`, if there are any."""
    x, y = (values - values.mean(axes, keepdims=True) for values in (raw, got))
    slope = (x * y).sum(axes, keepdims=True) / (x * x).sum(axes, keepdims=True)
    intercept = (got - slope * raw).mean(axes, keepdims=True)
    return (slope, intercept) if slope.all() and matches(got, slope * raw + intercept, LOOSELY) else None


def any_line(raw: np.ndarray, got: np.ndarray) -> Line | None:
    """One that is the same for all images."""
    return next(filter(None, (line(raw, got, axes) for axes in _ALL_AXES if 0 in axes)), None)


def explain(raw: np.ndarray, got: np.ndarray, sources: Mapping[str, np.ndarray]) -> str | None:
    """`sources` names the images that statistics may have come from, the training split first."""
    if not np.isfinite(got).all():
        return "It has NaN or infinite values. Are bytes squared, which overflows, or is a deviation 0?"
    if matches(got, raw):
        return (
            "The images are returned as they were: is the result dropped, or assigned only to a loop's "
            "variable, which leaves the array itself alone?"
        )
    if found := line(raw, got, PIXELS):
        return _explain_line(found[0].ravel(), found[1].ravel(), sources)
    for axes in _ALL_AXES:
        if line(raw, got, axes):
            kept = [name for axis, name in enumerate(_AXES[:3]) if axis not in axes]
            owner = "image" if 0 not in axes else "pixel" if len(kept) == 2 else kept[0]
            return (
                f"Each {owner} has statistics of its own. Take one set for each channel, over all images: "
                "the channels are the last axis."
            )
    if np.array_equal(got, got.round()):
        return "The results are whole numbers: they are stored in an array of integers, or divided with `//`."
    shift = sources[_TRAINING].mean(PIXELS)
    if any(line((raw - whole) % 256, got, PIXELS) for whole in (np.floor(shift), shift.round())):
        return "The mean is subtracted from bytes, which wrap around below 0. Convert them to floats first."
    return None


def _explain_line(slope: np.ndarray, intercept: np.ndarray, sources: Mapping[str, np.ndarray]) -> str | None:
    train = sources[_TRAINING]
    mean, deviation = train.mean(PIXELS), train.std(PIXELS)
    shift, scale = -intercept / slope, 1 / slope

    def are(subtracted: np.ndarray | float, divisor: np.ndarray | float) -> bool:
        return _same(shift, subtracted) and _same(scale, divisor)

    per_channel = [_same(shift[c], mean[c]) and _same(scale[c], deviation[c]) for c in range(3)]
    diagnoses = {
        "The pixels are only divided by 255.": are(0, 255),
        "It has the wrong sign: the mean is subtracted from the images, not they from it.": are(
            mean, -deviation
        ),
        "The mean is subtracted after the division, not before: are parentheses missing?": are(
            mean * deviation, deviation
        ),
        "Only the mean is divided by the deviation: are parentheses missing?": are(mean / deviation, 1),
        "All three channels share one mean and one deviation; each needs its own.": are(
            train.mean(), train.std()
        ),
        "The pixels are divided by 255, but the statistics are those of the undivided bytes.": are(
            255 * mean, 255 * deviation
        ),
        "The statistics are of pixels divided by 255, but are applied to undivided ones.": are(
            mean / 255, deviation / 255
        ),
        "It is normalised twice, with the same statistics.": are(mean + mean * deviation, deviation**2),
        f"Only the channels {np.flatnonzero(per_channel).tolist()} get their own statistics. "
        "Look at the loop or the index over the channels.": any(per_channel),
    }
    for source, images in list(sources.items())[1:]:
        text = f"The statistics come from {source}. They must come from the training split alone."
        diagnoses[text] = are(images.mean(PIXELS), images.std(PIXELS))
    if diagnosis := next((text for text, fits in diagnoses.items() if fits), None):
        return diagnosis
    known = list(_statistics(sources))
    said = []
    if _same(shift, 0):
        said.append("The mean is not subtracted.")
    elif _same(shift, -mean):
        said.append("The mean is added, not subtracted.")
    elif not _same(shift, mean):
        said.append(f"It subtracts {_name(shift, known)}, not each channel's mean over the training split.")
    if _same(scale, 1):
        said.append("It is not divided by the deviation.")
    elif _same(1 / scale, deviation):
        said.append("It multiplies by the deviation, where it should divide.")
    elif _same(scale, deviation**2):
        said.append("It divides by the variance, not by its square root.")
    elif not _same(scale, deviation):
        said.append(f"It divides by {_name(scale, known)}, not by each channel's deviation over that split.")
    return " ".join(said).replace("that split", "that split" if len(said) > 1 else _TRAINING) or None


def _same(got: np.ndarray | float, expected: np.ndarray | float) -> bool:
    return bool(np.allclose(got, expected, rtol=5e-4, atol=1e-3))


def _name(values: np.ndarray, known: list[tuple[str, np.ndarray]]) -> str:
    for name, statistic in known:
        for text, factor in (
            (name, 1),
            (f"255 times {name}", 255),
            (f"{name} / 255", 1 / 255),
        ):
            if _same(values, factor * statistic):
                return text
    return f"the numbers {', '.join(f'{value:.4g}' for value in values)} (are they written into the code?)"


def _statistics(sources: Mapping[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
    for source, images in sources.items():
        yield f"the mean of {source}", images.mean(PIXELS)
        yield f"the deviation of {source}", images.std(PIXELS)
    X = sources[_TRAINING]
    mean, deviation, flat = X.mean(PIXELS), X.std(PIXELS), X.reshape(-1, 3)
    for word, take in (("mean", np.mean), ("deviation", np.std)):
        yield f"one {word} of all three channels together", take(X)
        yield f"the {word} of the first image", take(X[0], axis=(0, 1))
        yield f"the {word}s of thirds of the data, which reshape(3, -1) makes", take(X.reshape(3, -1), axis=1)
        yield f"the {word}s of the first three rows of pixels, not channels", take(X[:, :3], axis=(0, 2, 3))
        yield (
            f"the {word}s of the first three columns of pixels, not channels",
            take(X[:, :, :3], axis=(0, 1, 3)),
        )
        yield f"the channels' {word}s in reverse order", take(flat, axis=0)[::-1]
        for channel in range(3):
            yield f"the {word} of channel {channel} for all channels", take(flat[:, channel])
    for owner, axes in (("pixel", (0,)), ("image", (1, 2))):
        means, deviations = (take(X, axis=axes).reshape(-1, 3) for take in (np.mean, np.std))
        yield f"the average of each {owner}'s own deviation", deviations.mean(axis=0)
        yield f"the deviation of each {owner}'s own deviation", deviations.std(axis=0)
        yield f"the deviation of the {owner}s' means", means.std(axis=0)
        yield f"the root of the average of each {owner}'s own variance", np.sqrt((deviations**2).mean(axis=0))
    yield "a deviation of deviations, taken one axis after another", X.std(axis=0).std(axis=0).std(axis=0)
    yield "the median", np.median(flat, axis=0)
    yield "the sum", flat.sum(axis=0)
    yield "the least value", flat.min(axis=0)
    yield "the largest value", flat.max(axis=0)
    yield "the range of the values", np.ptp(flat, axis=0)
    yield "the root of the mean square, without the mean taken off", np.hypot(mean, deviation)
    yield "the mean absolute deviation", np.abs(flat - mean).mean(axis=0)
    yield "the square root of the deviation", np.sqrt(deviation)
    for count, counted in ((len(X), "images"), (1, "nothing")):
        yield f"the sum over the number of {counted}, not of pixels", flat.sum(axis=0) / count
        yield f"a deviation whose squares are averaged over {counted}", deviation * np.sqrt(len(flat) / count)
    yield "the mean cut down to whole numbers", np.floor(mean)
