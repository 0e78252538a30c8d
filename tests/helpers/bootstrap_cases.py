"""Published data sets and common arguments for the tests of the bootstrap."""

import numpy as np

import hedgerow as hr

# Law schools, and days of survival of treated and control mice (Efron and Tibshirani 1993).
LSAT = [576, 635, 558, 578, 666, 580, 555, 661, 651, 605, 653, 575, 545, 572, 594]
GPA = [3.39, 3.30, 2.81, 3.03, 3.44, 3.07, 3.00, 3.43, 3.36, 3.13, 3.12, 2.74, 2.76, 2.88, 2.96]
MICE = ([94, 197, 16, 38, 99, 141, 23], [52, 104, 146, 10, 50, 31, 40, 27, 46])
# Hours between failures of air-conditioning equipment (Proschan 1963).
HOURS = np.array([3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487])

INTERVAL_METHODS = ["percentile", "basic", "normal", "t", "bc", "bca", "studentized"]
MEAN_DIFFERENCE = hr.stats.difference("mean")


def get_first_output(result):
    return result._inference.outputs[0]
