"""
From a photo to its ``Page``, in NumPy, OpenCV and Shapely. It knows no PyTorch.

The networks come from a back end, in three stages: detect, refine and read. See ``model.py``.
"""
