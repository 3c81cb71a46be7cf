"""Synthetic notices, price lists, tables, signs and rings, each with its true reading order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

PROSE = (
    "The library will close early on Friday while the heating is repaired. Books that are due "
    "may be left in the box beside the main entrance. Members can renew their loans by telephone "
    "or at any other branch. We expect to open again at 10 on Monday morning. Parents should "
    "collect their children from the garden gate. Bicycles must not be chained to the railings. "
    "Lost property is held for 30 days and then given to charity. Ask a member of staff if you "
    "need help with the stairs. Thank you for your patience during the work."
)
ITEMS = (
    "Espresso,Lemonade,Pancakes,Omelette,Toast,Pie,Olives,Green tea,Fish and chips,Carrot cake,"
    "Hot chocolate,Soup of the day,Baked potato with beans,Ham,Mineral water,Garlic bread"
)
HEADINGS = ("Notice", "Public Notice", "News for our visitors", "MENU", "Today", "PLEASE READ")
SIGNS = (
    "NO/PARKING",
    "FIRE EXIT/Keep clear/at all times",
    "STAFF/ONLY",
    "Beware of/the dog",
    "Deliveries/use the side/entrance",
    "SPEED/LIMIT/30",
    "Private road/No turning",
    "Visitors must/report to/reception/on arrival",
)
MOTTOES = ("ROYAL HARBOUR SAILING CLUB", "FRESH COFFEE ROASTED HERE DAILY", "CITY OF NORTH HAVEN")
_MARGIN = 30


@dataclass
class Picture:
    """``lines`` hold the true words in order, and ``boxes`` (N, K, 2) their outlines."""

    pixels: np.ndarray
    lines: list[list[str]]
    boxes: np.ndarray

    def warped(self, matrix: np.ndarray) -> "Picture":
        """Moved by a homography, and cropped to the text."""
        boxes = cv2.perspectiveTransform(self.boxes, matrix)
        corner = boxes.min((0, 1)) - _MARGIN
        size = (boxes.max((0, 1)) + _MARGIN - corner).astype(int).tolist()
        shift = np.array([[1, 0, -corner[0]], [0, 1, -corner[1]], [0, 0, 1]])
        pixels = cv2.warpPerspective(
            self.pixels, shift @ matrix, size, borderMode=cv2.BORDER_REPLICATE
        )
        return replace(self, pixels=pixels, boxes=boxes - corner)

    def turned(self, degrees: float, mirrored: bool = False) -> "Picture":
        turn = np.vstack([cv2.getRotationMatrix2D((0, 0), degrees, 1), [0, 0, 1]])
        return self.warped(turn * [-1 if mirrored else 1, 1, 1])

    def from_the_side(self, rng: np.random.Generator) -> "Picture":
        """Seen from 20° to 45° to one side and up to 20° from above or below, from close by."""
        angles = rng.uniform(-20, 20), rng.choice([-1, 1]) * rng.uniform(20, 45), 0
        turn = cv2.Rodrigues(np.deg2rad(angles))[0]
        height, width = self.pixels.shape[:2]
        distance = rng.uniform(1.2, 2.5) * max(height, width)
        camera = np.column_stack([turn[:, 0], turn[:, 1], [0, 0, distance]])
        centred = np.array([[1, 0, -width / 2], [0, 1, -height / 2], [0, 0, 1]])
        return self.warped(np.diag([1.15 * distance, 1.15 * distance, 1]) @ camera @ centred)


class Sheet:
    """Lines are written in reading order. Lengths are in ems, from the sheet's top left."""

    def __init__(self, rng: np.random.Generator, fonts: Sequence[Path]) -> None:
        self.rng, self.em = rng, int(rng.integers(20, 29))
        self.font = ImageFont.truetype(self.pick(fonts), self.em)
        self.pitch = rng.uniform(1.2, 1.8)
        self.ink = Image.new("L", (70 * self.em, 40 * self.em))
        self.lines: list[list[str]] = []
        self.boxes: list[np.ndarray] = []

    def pick(self, choices: Sequence[Any]) -> Any:
        return choices[int(self.rng.integers(len(choices)))]

    def width(self, text: str, size: float = 1) -> float:
        return self.font.getlength(text) * size / self.em

    def write(self, text: str, x: float, y: float, size: float = 1, joins: bool = False) -> None:
        """``joins`` goes on with the last line. Words of dots are drawn, but are no text."""
        font = self.font.font_variant(size=self.em * size)
        if not joins:
            self.lines.append([])
        for word in text.split():
            place = (x + 6) * self.em, (y + 6) * self.em
            ImageDraw.Draw(self.ink).text(place, word, 255, font, "ls")
            if word.strip("."):
                left, top, right, bottom = font.getbbox(word, anchor="ls")
                xs = np.linspace(left, right, 8)  # Enough points to be bent.
                box = np.column_stack([[*xs, *xs[::-1]], np.repeat([top, bottom], 8)])
                self.lines[-1].append(word)
                self.boxes.append(box + place)
            x += self.width(word + " ", size)

    def heading(self, width: float) -> float:
        """Writes one at the left or in the middle, and returns where the text below starts."""
        text, size = self.pick(HEADINGS), self.rng.uniform(1.1, 1.7)
        self.write(text, self.pick([0, 0.5, 0.5]) * (width - self.width(text, size)), 0, size)
        return self.pitch * self.rng.uniform(1.1, 2)

    def picture(self) -> Picture:
        paper, ink = self.rng.permutation(
            [self.rng.uniform(215, 255, 3), self.rng.uniform(0, 70, 3)]
        )
        cover = Picture(np.array(self.ink), self.lines, np.array(self.boxes)).turned(0)
        pixels = paper + cover.pixels[..., None] / 255 * (ink - paper)
        return replace(cover, pixels=pixels.astype(np.uint8))


def notice(sheet: Sheet, columns: int = 2) -> Picture:
    """Ragged or justified, with a gutter of 1 to 5 ems. Some have a heading, or a last line."""
    rng = sheet.rng
    width, gutter = rng.uniform(20, 28) * sheet.width("n") * 0.9, rng.uniform(1, 5)
    whole = columns * (width + gutter) - gutter
    top = sheet.heading(whole) if columns > 2 or rng.random() < 0.5 else 0
    words = np.roll(PROSE.split(), rng.integers(100)).tolist() * 2
    justified, count = rng.random() < 0.35, int(rng.integers(3, 8))
    for column in range(columns):
        short = rng.integers(3) if column == columns - 1 else 0
        for row in range(max(count - short, 2)):
            line = [words.pop(0)]
            while sheet.width(" ".join([*line, words[0]])) <= width:
                line.append(words.pop(0))
            slack = justified * (width - sheet.width(" ".join(line))) / max(len(line) - 1, 1)
            x = column * (width + gutter)
            for index, word in enumerate(line):
                sheet.write(word, x, top + row * sheet.pitch, joins=index > 0)
                x += sheet.width(word + " ") + slack
    if rng.random() < 0.3:
        text = "By order of the council"
        x = sheet.pick([0, 0.5]) * (whole - sheet.width(text))
        sheet.write(text, x, top + (count + 1) * sheet.pitch)
    return sheet.picture()


def price_list(sheet: Sheet, columns: int = 1, decimals: int = 2) -> Picture:
    """With gaps of up to 14 ems. Some have dot leaders, a heading, or a line without a price."""
    rng = sheet.rng
    count, sign = rng.integers(3, 9), sheet.pick(["", "", "$", "£"])
    items = rng.permutation(ITEMS.split(","))[: columns * count].reshape(columns, -1)
    width = max(map(sheet.width, items.flat)) + 3.5 + rng.uniform(2, 14) / columns**2
    top = sheet.heading(columns * (width + 3) - 3) if rng.random() < 0.5 else 0
    leaders, unpriced = rng.random() < 0.3, rng.integers(3 * count)
    for (column, row), item in np.ndenumerate(items):
        x, y = column * (width + 3), top + row * sheet.pitch
        sheet.write(item, x, y)
        if row != unpriced:
            price = f"{sign}{rng.uniform(1, 40):.{decimals}f}"
            start, end = sheet.width(item) + 0.5, width - sheet.width(price)
            dots = "." * int(leaders * (end - start - 0.5) / sheet.width("."))
            sheet.write(dots, x + start, y, joins=True)
            sheet.write(price, x + end, y, joins=True)
    return sheet.picture()


def table(sheet: Sheet) -> Picture:
    """A column of items, and two or three more of words, counts, times or amounts, some centred."""
    rng = sheet.rng
    makers: dict[str, Callable[[], str]] = {
        "Day": lambda: sheet.pick(["Monday", "Friday", "Sunday", "Every day"]),
        "Size": lambda: sheet.pick(["small", "large", "medium"]),
        "Count": lambda: str(rng.integers(10, 500)),
        "Time": lambda: f"{rng.integers(7, 23)}:{rng.integers(10, 60)}",
        "Price": lambda: f"{rng.uniform(1, 90):.2f}",
    }
    names = rng.permutation(list(makers))[: rng.integers(2, 4)].tolist()
    items = rng.permutation(ITEMS.split(","))[: rng.integers(3, 7)].tolist()
    rows = [["Item", *names], *([item, *(makers[name]() for name in names)] for item in items)]
    widths = [
        max(map(sheet.width, cells)) + rng.uniform(1.5, 4) for cells in zip(*rows, strict=True)
    ]
    indent = sheet.pick([0, 0, 0.5])
    for index, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            x = sum(widths[:column]) + indent * (widths[column] - sheet.width(cell))
            sheet.write(cell, x, index * sheet.pitch, joins=column > 0)
    return sheet.picture()


def bill(sheet: Sheet) -> Picture:
    """Close rows of an item and its price, with a single digit before or after the item."""
    rng = sheet.rng
    items = rng.permutation(ITEMS.split(","))[: rng.integers(3, 9)].tolist()
    pitch, gap, leads = rng.uniform(1.1, 1.5), rng.uniform(1.5, 3), rng.random() < 0.5
    width = max(map(sheet.width, items)) + gap
    for row, item in enumerate(items):
        count, price = sheet.pick("1111223458"), f"{rng.uniform(1, 40):.2f}"
        cells = [(count, 0), (item, gap)] if leads else [(item, 0), (count, width)]
        for text, x in (*cells, (price, width + 6 - sheet.width(price))):
            sheet.write(text, x, row * pitch, joins=x > 0)
    return sheet.picture()


def two_signs(sheet: Sheet) -> Picture:
    """Without frames. Half of the pairs have one size and top. Some of the rest are flush left."""
    rng, x, alike = sheet.rng, 0.0, sheet.rng.random() < 0.5
    for text in rng.permutation(SIGNS)[:2]:
        size, top = (1.3, 0) if alike else (rng.uniform(1, 1.8), rng.uniform(0, 1.5))
        indent = 0.5 if alike else sheet.pick([0, 0.5])
        width = max(sheet.width(line, size) for line in text.split("/"))
        for row, line in enumerate(text.split("/")):
            left = x + indent * (width - sheet.width(line, size))
            sheet.write(line, left, top + row * size * sheet.pitch, size)
        x += width + rng.uniform(3, 7)
    return sheet.picture()


def ring(sheet: Sheet) -> Picture:
    """A motto round 200° to 335° of a circle, and a word in the middle."""
    motto, sweep = sheet.pick(MOTTOES), np.deg2rad(sheet.rng.uniform(200, 335))
    sheet.write(motto, 0, 0, 1.5)
    length = sheet.width(motto, 1.5) * sheet.em
    radius, centre, origin = length / sweep, 16 * sheet.em, 6 * sheet.em
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) - centre for side in sheet.ink.size))
    along, down = np.arctan2(x, -y) * radius + length / 2, radius - np.hypot(x, y)
    xs, ys = ((each + origin).astype(np.float32) for each in (along, down))
    sheet.ink = Image.fromarray(cv2.remap(np.array(sheet.ink), xs, ys, cv2.INTER_LINEAR))
    for box in sheet.boxes:
        angles, radii = (box[:, 0] - origin - length / 2) / radius, radius + origin - box[:, 1]
        box[:] = centre + radii[:, None] * np.column_stack([np.sin(angles), -np.cos(angles)])
    sheet.write("Welcome", 10 - sheet.width("Welcome") / 2, 10.3)
    return sheet.picture()


KINDS: dict[str, Callable[[Sheet], Picture]] = {
    "Two-column notices": notice,
    "Three columns under a heading": lambda sheet: notice(sheet, 3),
    "Two-column notices from the side": lambda sheet: notice(sheet).from_the_side(sheet.rng),
    "Price lists": price_list,
    "Price lists from the side": lambda sheet: price_list(sheet).from_the_side(sheet.rng),
    "Two price lists side by side": lambda sheet: price_list(sheet, 2),
    "Tables": table,
    "Two signs side by side": two_signs,
    "Rings": ring,
    "Price lists in whole numbers": lambda sheet: price_list(sheet, decimals=0),
    "Bills with a column of quantities": bill,
}
