"""Forecast carbon dioxide at Mauna Loa, with a kernel that has trend, seasonal and short-term terms.

The data are Keeling and Whorf's weekly readings from 1958 to 2001, as shipped with statsmodels. A forecast's band
covers only while the trend keeps its shape: fitted up to 1989 instead, this model misses the slow growth of the 1990s.
"""

import matplotlib.pyplot as plt
from statsmodels.datasets import co2

import hedgerow as hr
from hedgerow import kernels as K

ppm = co2.load_pandas().data["co2"].resample("MS").mean().dropna().rename_axis("date")
train = ppm[:"1996"]
test = ppm["1997":]

year = 365.25  # dates are measured in days
trend = K.RBF(50 * year)
short_term = K.RationalQuadratic(year)
seasonal = K.RBF(100 * year) * K.Periodic(1.0, period=year, fixed="period")
gp = hr.GaussianProcessRegressor(trend + seasonal + short_term, trend="quadratic", random_state=0).fit(
    train.index, train
)
print(gp.kernel_, end="\n\n")
# Forecast errors are autocorrelated, so each year is treated as one group.
calibration = hr.calibration(gp, test.index, test, groups=test.index.year)
print(calibration)

recent = ppm["1990":]
ax = hr.plot.fit(gp, recent.index, recent, n_paths=3, rng=0)
ax.axvline(test.index[0], color="0.5", linestyle=":")
plt.savefig("co2_forecast.png")
