// The objects that Python's Observations and GaussianProcessModel wrap.
#pragma once

#include <mutex>

#include "bindings/gp_kernel.hpp"
#include "gp/inference/gaussian.hpp"
#include "gp/inference/kriging.hpp"
#include "gp/inference/laplace.hpp"

namespace hedgerow::bindings {

// Observations, and the arrays into which they point.
struct OwnedObservations {
  std::vector<Array<double>> arrays;
  gp::Observations observations;
  std::function<std::unique_ptr<gp::Likelihood>()> create_likelihood = {};  // empty for Gaussian noise
};

class GaussianProcessModel {
 public:
  // It owns whatever its solvers share, except the kernel and the observations.
  using SolverFactory = std::function<std::unique_ptr<gp::Solver>(const gp::Kernel&, const gp::Observations&)>;

  GaussianProcessModel(std::shared_ptr<OwnedObservations> data, std::shared_ptr<gp::Kernel> kernel,
                       SolverFactory solver_factory)
      : data_(std::move(data)), kernel_(std::move(kernel)), solver_factory_(std::move(solver_factory)) {
    check_argument(kernel_->n_dimensions() == data_->observations.points.n_columns,
                   "The points must have the kernel's n_dimensions columns.");
    solver_ = solver_factory_(*kernel_, data_->observations);
  }

  const std::shared_ptr<OwnedObservations>& data() const { return data_; }
  const std::shared_ptr<gp::Kernel>& kernel() const { return kernel_; }
  const SolverFactory& solver_factory() const { return solver_factory_; }
  gp::Solver& solver() const { return *solver_; }
  // Null until `get_marginal_likelihood` is called with a non-Gaussian likelihood.
  gp::LaplaceApproximation* laplace() const { return laplace_.get(); }

  // Each result of the factory has a separate solver. Laplace's approximation checks `n_hyperparameters` itself.
  gp::MarginalLikelihoodFactory create_marginal_likelihood_factory(size_t n_hyperparameters,
                                                                   gp::MarginalLikelihoodOptions options) const {
    if (data_->create_likelihood) return [this] { return create_laplace(); };
    check_hyperparameter_count(n_hyperparameters);
    return [this, options] {
      return std::make_unique<gp::GaussianMarginalLikelihood>(solver_factory_(*kernel_, data_->observations), options);
    };
  }

  // Evaluating the result changes what this model predicts.
  std::shared_ptr<gp::MarginalLikelihood> get_marginal_likelihood(size_t n_hyperparameters,
                                                                  gp::MarginalLikelihoodOptions options) {
    if (data_->create_likelihood) {
      if (!laplace_) laplace_ = create_laplace();
      return laplace_;
    }
    check_hyperparameter_count(n_hyperparameters);
    kriging_.reset();
    return std::make_shared<gp::GaussianMarginalLikelihood>(solver_, options);
  }

  // Created on first use, because fitting does not need it. The caller must not hold the GIL.
  const gp::UniversalKriging& get_kriging(Runner& runner) const {
    const std::lock_guard lock(kriging_mutex_);
    if (!kriging_) kriging_.emplace(*solver_, runner);
    return *kriging_;
  }

 private:
  void check_hyperparameter_count(size_t n_hyperparameters) const {
    check_argument(n_hyperparameters == kernel_->n_parameters() + 1,
                   "hyperparameters must have the kernel's parameters and then the noise.");
  }

  std::unique_ptr<gp::LaplaceApproximation> create_laplace() const {
    const auto create_solver = [this](const gp::Observations& observations) {
      return solver_factory_(*kernel_, observations);
    };
    return std::make_unique<gp::LaplaceApproximation>(data_->observations, data_->create_likelihood(), create_solver);
  }

  std::shared_ptr<OwnedObservations> data_;
  std::shared_ptr<gp::Kernel> kernel_;
  SolverFactory solver_factory_;
  std::shared_ptr<gp::Solver> solver_;
  std::shared_ptr<gp::LaplaceApproximation> laplace_;
  mutable std::mutex kriging_mutex_;
  mutable std::optional<gp::UniversalKriging> kriging_;
};

void bind_gp_fitting(py::module_& module, py::class_<GaussianProcessModel>& model_class);
void bind_gp_prediction(py::module_& module, py::class_<GaussianProcessModel>& model_class);

}  // namespace hedgerow::bindings
