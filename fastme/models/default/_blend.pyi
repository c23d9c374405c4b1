import numpy as np

def blend_loss(
    scores: np.ndarray, n_classes: int, labels: np.ndarray, weights: np.ndarray, mix: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]: ...
