"""The configs, which an installed package holds as ``iats_d2.configs``."""
