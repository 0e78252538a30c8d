"""The likelihoods by name. To add one, subclass `Likelihood` and list the class here."""

from hedgerow._gp.likelihoods.base import Likelihood
from hedgerow._gp.likelihoods.counts import NegativeBinomialLikelihood, PoissonLikelihood
from hedgerow._gp.likelihoods.ordinal import LogitLikelihood, ProbitLikelihood
from hedgerow._utils.validation import check_option

LIKELIHOODS: tuple[type[Likelihood], ...] = (
    LogitLikelihood,
    ProbitLikelihood,
    PoissonLikelihood,
    NegativeBinomialLikelihood,
)


def get_likelihood_class[T: Likelihood](argument_name: str, name: object, family: type[T]) -> type[T]:
    """Return the registered subclass of `family` called `name`. Any other name is a ValueError about the argument."""
    classes = {cls.name: cls for cls in LIKELIHOODS if issubclass(cls, family)}
    return classes[check_option(argument_name, name, classes)]
