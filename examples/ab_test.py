"""An A/B test of clicks per view, where users come back many times.

The visits are simulated, with a true lift of 10%. A user's visits are correlated, so users must be resampled.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import hedgerow as hr

rng = np.random.default_rng(0)
n_users = 20_000
arm = hr.assign(n_users, rng=rng)
click_rate = rng.beta(0.8, 9, n_users)
user = np.repeat(np.arange(n_users), rng.geometric(0.15, n_users))
views = 1 + rng.poisson(4, len(user))
clicks = rng.binomial(views, (click_rate * (1 + 0.1 * arm))[user])
visits = pd.DataFrame({"user": user, "views": views, "clicks": clicks})
arms = (visits[arm[user] == 1], visits[arm[user] == 0])

lift = hr.stats.relative_difference(hr.stats.ratio("clicks", "views"))
by_user = hr.bootstrap(arms, lift, scheme=hr.schemes.Clusters("user"), rng=0)
by_visit = hr.bootstrap(arms, lift, paired=False, rng=0)
print(f"Lift in clicks per view\n{by_user}")
error_ratio = by_user.standard_error / by_visit.standard_error
print(f"Resampling visits would give a standard error {error_ratio:.1f} times too small.")

treatment_clicked = arms[0].groupby("user")["clicks"].sum() > 0
control_clicked = arms[1].groupby("user")["clicks"].sum() > 0
control_counts = (control_clicked.sum(), len(control_clicked))
low, high = hr.proportion_interval(treatment_clicked.sum(), len(treatment_clicked), minus=control_counts)
print(f"Change in the fraction of users who ever click: {low:+.1%} to {high:+.1%}")

hr.plot.distribution(by_user).set_xlabel("lift in clicks per view")
plt.savefig("ab_test.png")
