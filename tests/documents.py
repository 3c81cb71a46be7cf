"""Files of several pictures, made without PyTorch so that the light install can test them."""

import cv2
import numpy as np
from PIL import Image


def save_pages(path, pictures, **options):
    first, *others = map(Image.fromarray, pictures)
    first.save(path, save_all=True, append_images=others, **options)
    return path


def save_video(path, pictures, rate, codec="mp4v"):
    size = pictures[0].shape[1::-1]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), rate, size)
    for picture in pictures:
        writer.write(np.ascontiguousarray(picture[..., ::-1]))
    writer.release()
    return path


def reds(count):
    """Plain pictures, each of which ``number_of`` knows again."""
    return [np.full((48, 64, 3), (10 + 8 * index, 0, 0), np.uint8) for index in range(count)]


def number_of(picture):
    return round((np.median(picture[..., 0]) - 9) / 8)
