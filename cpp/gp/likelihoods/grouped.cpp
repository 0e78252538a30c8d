#include "gp/likelihoods/grouped.hpp"

#include <algorithm>

namespace hedgerow::gp {
namespace {

class GroupedLikelihood final : public Likelihood {
 public:
  GroupedLikelihood(std::unique_ptr<Likelihood> row_likelihood, std::span<const uint32_t> row_starts)
      : row_likelihood_(std::move(row_likelihood)), row_starts_(row_starts), row_sites_(row_starts.back()) {}

  size_t n_parameters() const override { return row_likelihood_->n_parameters(); }
  void set_parameters(std::span<const double> values) override { row_likelihood_->set_parameters(values); }
  double estimate_constant_latent() const override { return row_likelihood_->estimate_constant_latent(); }

  // The rows of a group are sorted by y, so the middle one has the median.
  double estimate_latent(size_t group) const override {
    return row_likelihood_->estimate_latent((row_starts_[group] + row_starts_[group + 1]) / 2);
  }

  LogDensity evaluate(size_t group, double f) const override {
    LogDensity sum{};
    for (size_t row = row_starts_[group]; row < row_starts_[group + 1]; ++row) {
      const LogDensity density = row_likelihood_->evaluate(row, f);
      sum.value += density.value;
      sum.gradient += density.gradient;
      sum.precision += density.precision;
      sum.precision_gradient += density.precision_gradient;
    }
    return sum;
  }

  // A row's curvature is a Schur complement that eliminates a separate f for that row. The loop undoes each row's
  // elimination, and then the group's single f is eliminated.
  void differentiate_parameters(size_t group, double f, std::span<ParameterSensitivity> sums) const override {
    std::vector<ParameterSensitivity> row_results(sums.size());
    std::ranges::fill(sums, ParameterSensitivity{});
    double total_precision = 0;
    for (size_t row = row_starts_[group]; row < row_starts_[group + 1]; ++row) {
      const double row_precision = std::max(row_likelihood_->evaluate(row, f).precision, kMinPrecision);
      total_precision += row_precision;
      row_likelihood_->differentiate_parameters(row, f, row_results);
      for (size_t j = 0; j < sums.size(); ++j) {
        const ParameterSensitivity& result = row_results[j];
        sums[j].value += result.value;
        sums[j].gradient += result.gradient;
        sums[j].precision += result.precision;
        sums[j].curvature += result.curvature + result.gradient * result.gradient / row_precision;
      }
    }
    for (ParameterSensitivity& sum : sums) {
      sum.curvature = std::max(sum.curvature - sum.gradient * sum.gradient / total_precision, 0.0);
    }
  }

  // Fits each row's site in turn, given the others. The sites persist, so they converge over repeated calls.
  Gaussian fit_site(size_t group, Gaussian cavity) const override {
    constexpr int kNumInitialSweeps = 3;  // heuristic
    const size_t first_row = row_starts_[group];
    const size_t end_row = row_starts_[group + 1];
    NaturalParameters total{};
    for (size_t row = first_row; row < end_row; ++row) {
      total.precision += row_sites_[row].precision;
      total.precision_times_mean += row_sites_[row].precision_times_mean;
    }
    const bool is_first_call = total.precision == 0;
    const int n_sweeps = is_first_call && end_row - first_row > 1 ? kNumInitialSweeps : 1;
    for (int sweep = 0; sweep < n_sweeps; ++sweep) {
      for (size_t row = first_row; row < end_row; ++row) update_row_site(row, cavity, total);
    }
    return {.mean = total.precision_times_mean / total.precision, .variance = 1 / total.precision};
  }

 private:
  struct NaturalParameters {
    double precision;
    double precision_times_mean;
  };

  // `total` is the product of the group's sites, and is updated too.
  void update_row_site(size_t row, Gaussian group_cavity, NaturalParameters& total) const {
    NaturalParameters& row_site = row_sites_[row];
    const NaturalParameters others{
        .precision = std::max(total.precision - row_site.precision, 0.0),
        .precision_times_mean = total.precision_times_mean - row_site.precision_times_mean,
    };
    const double variance = 1 / (1 / group_cavity.variance + others.precision);
    const double mean =
        group_cavity.mean + variance * (others.precision_times_mean - others.precision * group_cavity.mean);
    const Gaussian site = row_likelihood_->fit_site(row, {.mean = mean, .variance = variance});
    row_site = {.precision = 1 / site.variance, .precision_times_mean = site.mean / site.variance};
    total.precision = others.precision + row_site.precision;
    total.precision_times_mean = others.precision_times_mean + row_site.precision_times_mean;
  }

  std::unique_ptr<Likelihood> row_likelihood_;
  std::span<const uint32_t> row_starts_;
  mutable std::vector<NaturalParameters> row_sites_;
};

}  // namespace

std::unique_ptr<Likelihood> group_rows(std::unique_ptr<Likelihood> row_likelihood,
                                       std::span<const uint32_t> row_starts) {
  return std::make_unique<GroupedLikelihood>(std::move(row_likelihood), row_starts);
}

}  // namespace hedgerow::gp
