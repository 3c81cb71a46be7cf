from .page import Page
from .predictor import Predictor
from .words import Words


class OCR(Predictor[Page]):
    """
    Finds and reads the text in photos, and gives each as a ``Page``. Threads may share one, and it
    can be pickled or forked.

    A photo is a path, a file's bytes, a PIL image, or a uint8 array: RGB (H, W, 3), RGBA (H, W, 4)
    or grey (H, W). OpenCV's arrays are BGR, so pass them as ``array[..., ::-1]``.

    Args:
        weights: an ONNX file from ``iats export``, or a model file, which needs PyTorch. The
            shipped model by default.
        threads: how many cores to use. By default, all that the process may.
        allow: the only characters that can occur.
        lexicon: the only words that can occur, or a file of them.
        device: such as "cuda:1", which needs PyTorch. By default the shipped model and exports run
            on the CPU, and a model file on the GPU if there is one.

    Example::

        print(OCR()("sign.jpg").text)
    """

    def _result(self, name: str, size: tuple[int, int], words: Words) -> Page:
        return Page.of(name, size, words, self.settings)
