"""From a cohort to a model: the table, augmentation, fitting, calibration and evaluation."""
