"""Read a split of the data set, and write predictions for the competition."""

from pathlib import Path

import numpy as np


# A split: 'image' and 'label' have one entry for each example, in the same order.
Data = dict[str, np.ndarray]


def read_dataset(data_txt_file: str | Path, image_data_path: str | Path) -> Data:
    """Read the images that a label file lists.

    Each line of `data_txt_file` is a file name, a tab, and a label: 1 for clear, -1 for blurry. The files
    are in the folder `image_data_path`, among those of other splits. Either path may be a plain string.

    Returns {'image': (N, 28, 28), 'label': (N,)}, both in the order of the LINES, which need not be the
    order of the names. Pixels keep their values of 0 to 255, and labels are numbers.
    """
    raise NotImplementedError("write this part")


def write_dataset(data_txt_file: str | Path, data: Data) -> None:
    """Write the predictions in `data['label']`, which is (N,), as a Kaggle file of N + 1 lines.

    The header is `Id,Prediction`. Prediction number i, counted from 0, belongs to the test image whose
    name has i in five digits, and is written as the integer 1 or -1:

        Id,Prediction
        test_00000.png,1
        test_00001.png,-1
    """
    raise NotImplementedError("write this part")
