"""
The geometry of words, which training and the pipeline share. It never imports PyTorch.

Whatever takes an ``Array`` works on NumPy's arrays and on PyTorch's tensors, on any device.
Points are (x, y) in Detectron2's convention: y runs down, and pixel i has its centre at i + 0.5.
"""
