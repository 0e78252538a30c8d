"""In-place transformations that turn a compiled kernel into a model's covariance. No other module edits a program."""

from collections.abc import Sequence
from dataclasses import replace

from hedgerow.kernels._components import FACTOR_COVARIANCE
from hedgerow.kernels._constant import WHITE
from hedgerow.kernels._parameters import VARIANCE, Parameter
from hedgerow.kernels._program import KernelProgram


def extract_noise_parameter(program: KernelProgram) -> Parameter:
    """Return the variance of the first added White term, to serve as the model's noise, and set the term to 0."""
    index = program.white_noise_indices[0]
    noise = program.parameters[index]
    program.parameters[index] = replace(noise, value=0.0, is_free=False)
    program.noise_index = index
    program.amplitude_indices.remove(index)
    return noise


def set_components(program: KernelProgram, codes: Sequence[int]) -> None:
    program.component_codes = tuple(codes)


def multiply_by_factor_covariance(program: KernelProgram, parameters: list[Parameter]) -> None:
    """Multiply the kernel by a covariance matrix of the components, which then carries the overall scale."""
    amplitudes = [program.parameters[index] for index in program.amplitude_indices]
    if all(amplitude.is_unconstrained for amplitude in amplitudes):
        amplitudes[0].is_frozen = True
    _append_factor_covariance(program, parameters)
    program.append_product()


def add_component_noise(program: KernelProgram, noise_parameters: list[Parameter]) -> None:
    """Add White times a diagonal covariance of the components. It replaces the model's single noise variance."""
    program.append_leaf(WHITE, [Parameter(VARIANCE, 1.0, is_free=False)])
    first_index = len(program.parameters)
    _append_factor_covariance(program, noise_parameters)
    program.append_product()
    program.append_sum()
    program.amplitude_indices += range(first_index, len(program.parameters))
    program.noise_index = None


def _append_factor_covariance(program: KernelProgram, parameters: list[Parameter]) -> None:
    code_column = program.schema.n_columns
    program.append_leaf(FACTOR_COVARIANCE, parameters, columns=(code_column,), settings=program.component_codes)
