#!/usr/bin/env python
"""Trains and evaluates text spotters, with Detectron2's usual flags. The same as `iats train`."""

import sys

from iats_d2.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
