"""A kernel compiled for the core: postfix instructions, and one flat list of parameters."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, Self

import numpy as np

from hedgerow import _core
from hedgerow._data import Schema
from hedgerow._utils.types import FloatArray
from hedgerow.kernels._formula import Formula, TermType, get_formula
from hedgerow.kernels._parameters import Parameter

type LeafArguments = dict[str, object]  # constructor arguments by name

SUM_NAME = "sum"
PRODUCT_NAME = "product"

# {(operator, the types of its operands): the type of the result}. Any other combination is TermType.GENERAL.
_RESULT_TYPES = frozendict(
    {
        (SUM_NAME, frozenset({TermType.PIECEWISE_CONSTANT})): TermType.PIECEWISE_CONSTANT,
        (SUM_NAME, frozenset({TermType.DERIVATIVE})): TermType.DERIVATIVE,
        (SUM_NAME, frozenset({TermType.DERIVATIVE, TermType.WHITE_NOISE})): TermType.DERIVATIVE,
        (PRODUCT_NAME, frozenset({TermType.PIECEWISE_CONSTANT})): TermType.PIECEWISE_CONSTANT,
        (PRODUCT_NAME, frozenset({TermType.DERIVATIVE, TermType.PIECEWISE_CONSTANT})): TermType.DERIVATIVE,
    }
)


class PythonFormula(Protocol):
    """A formula that the core calls back. See wrap_python_formula in cpp/bindings/gp_kernel.cpp."""

    def __call__(
        self, values: FloatArray, left: FloatArray, right: FloatArray, derivatives: _core.KernelDerivatives, /
    ) -> FloatArray: ...


class Instruction(NamedTuple):
    """A leaf, which pushes a term on the stack, or an operator, which replaces two terms by their sum or product."""

    name: str
    n_parameters: int
    columns: tuple[int, ...] = ()
    settings: tuple[float, ...] = ()  # constants of the formula, which are never fitted
    function: PythonFormula | None = None  # if the formula is not implemented in C++

    @property
    def is_operator(self) -> bool:
        return self.name in (SUM_NAME, PRODUCT_NAME)

    @property
    def formula(self) -> Formula:
        """The formula of a leaf."""
        return get_formula(self.name)


@dataclass
class KernelProgram:
    """The instructions consume `parameters` in order. Each field named `*_index` or `*_indices` indexes that list."""

    schema: Schema
    instructions: list[Instruction] = field(default_factory=list)
    parameters: list[Parameter] = field(default_factory=list)
    # Multiplying these variances by a factor multiplies the kernel by it. They have the units of y^2.
    amplitude_indices: list[int] = field(default_factory=list)
    # The variances of the White terms of the top-level sum, and the one of them that represents the model's noise.
    white_noise_indices: list[int] = field(default_factory=list)
    noise_index: int | None = None
    # If the process has several components, the points have an additional last column that contains these codes.
    component_codes: tuple[int, ...] = ()

    def append_leaf(
        self,
        formula: Formula,
        parameters: Sequence[Parameter],
        *,
        columns: tuple[int, ...] = (),
        settings: tuple[float, ...] = (),
        function: PythonFormula | None = None,
    ) -> int:
        """Append a leaf, and return the index of its first parameter."""
        first_index = len(self.parameters)
        self.instructions.append(Instruction(formula.name, len(parameters), columns, settings, function))
        self.parameters.extend(parameters)
        return first_index

    def append_sum(self) -> None:
        self.instructions.append(Instruction(SUM_NAME, n_parameters=0))

    def append_product(self) -> None:
        self.instructions.append(Instruction(PRODUCT_NAME, n_parameters=0))

    def replace_formula(self, instruction_index: int, formula: Formula) -> Self:
        """Return a shallow copy in which one leaf has another formula with the same parameters."""
        instructions = list(self.instructions)
        instructions[instruction_index] = instructions[instruction_index]._replace(name=formula.name)
        return dataclasses.replace(self, instructions=instructions)

    def differentiate_terms(self, column_scales: FloatArray) -> None:
        """Replace each differentiable leaf by the covariance of its process and that process's gradient.

        The derivative in column j is multiplied by `column_scales[j]`.
        """
        for index, instruction in enumerate(self.instructions):
            if instruction.is_operator or instruction.formula.derivative_formula is None:
                continue
            scales = column_scales[list(instruction.columns)].tolist()
            self.instructions[index] = instruction._replace(
                name=instruction.formula.derivative_formula.name,
                columns=(*instruction.columns, self.schema.n_columns),
                settings=(int(_core.DifferentialOperator.GRADIENT), *scales),
            )

    @property
    def leaves(self) -> list[Instruction]:
        return [instruction for instruction in self.instructions if not instruction.is_operator]

    @property
    def is_native(self) -> bool:
        """Whether it never calls Python, so that it can run on several threads."""
        return all(instruction.function is None for instruction in self.instructions)

    @property
    def is_stationary(self) -> bool:
        return all(leaf.formula.is_stationary for leaf in self.leaves)

    @property
    def has_random_features(self) -> bool:
        return all(leaf.formula.sample_features is not None for leaf in self.leaves)

    @property
    def has_state_space_form(self) -> bool:
        """Whether the state-space solver applies. The core checks the columns, the products and the state count."""
        if not all(leaf.formula.has_state_space_form for leaf in self.leaves):
            return False
        return self.create_native_kernel().has_state_space_form

    @property
    def has_kernel_noise(self) -> bool:
        """Whether it has a White term other than the one that represents the model's noise."""
        n_white_terms = sum(leaf.formula.term_type is TermType.WHITE_NOISE for leaf in self.leaves)
        n_model_noise_terms = 0 if self.noise_index is None else 1
        return n_white_terms > n_model_noise_terms

    @property
    def is_linear_in_derivative_terms(self) -> bool:
        """Whether it is a sum of derivative terms with piecewise constant factors, plus any white noise."""
        stack: list[TermType] = []
        for instruction in self.instructions:
            if instruction.is_operator:
                operand_types = frozenset({stack.pop(), stack.pop()})
                stack.append(_RESULT_TYPES.get((instruction.name, operand_types), TermType.GENERAL))
            else:
                stack.append(instruction.formula.term_type)
        return stack == [TermType.DERIVATIVE]

    @property
    def used_columns(self) -> frozenset[int]:
        return frozenset(column for instruction in self.instructions for column in instruction.columns)

    @property
    def differentiated_columns(self) -> frozenset[int]:
        derivative_leaves = [leaf for leaf in self.leaves if leaf.formula.term_type is TermType.DERIVATIVE]
        return frozenset(column for leaf in derivative_leaves for column in leaf.columns)

    @property
    def numeric_columns(self) -> tuple[int, ...]:
        nominal_columns = self.schema.nominal_columns
        return tuple(column for column in range(self.schema.n_columns) if column not in nominal_columns)

    def get_initial_values(self) -> list[float]:
        return [1.0 if parameter.value is None else parameter.value for parameter in self.parameters]

    def get_instruction_indices(self) -> list[int]:
        """Return the index of each parameter's instruction."""
        return [index for index, instruction in enumerate(self.instructions) for _ in range(instruction.n_parameters)]

    def iter_leaf_arguments(self, values: Sequence[float]) -> Iterator[LeafArguments]:
        """Yield, for each leaf, the constructor arguments that give its parameters these values."""
        parameter_values = zip(self.parameters, values, strict=True)
        for leaf in self.leaves:
            arguments: LeafArguments = {}
            per_column_values: dict[str, list[float]] = {}
            for parameter, value in itertools.islice(parameter_values, leaf.n_parameters):
                if parameter.is_per_column:
                    per_column_values.setdefault(parameter.argument_name, []).append(value)
                else:
                    arguments[parameter.argument_name] = value
            yield arguments | {name: np.array(column_values) for name, column_values in per_column_values.items()}

    def create_native_kernel(self) -> _core.NativeKernel:
        n_code_columns = 1 if self.component_codes else 0
        return _core.NativeKernel(self.instructions, self.schema.n_columns + n_code_columns)

    def compute_white_noise(self, values: Sequence[float], points: FloatArray) -> FloatArray | float:
        """Return the variance that the kernel's White terms add at each point."""
        if not self.has_kernel_noise:
            return 0.0
        kernel = self.create_native_kernel()
        noisy_variances = kernel.compute_diagonal(values, points, include_white_noise=True)
        return noisy_variances - kernel.compute_diagonal(values, points, include_white_noise=False)

    def repeat_for_components(self, points: FloatArray) -> FloatArray:
        """Repeat each point for each component, and append the column of component codes."""
        if not self.component_codes:
            return points
        repeated_points = points.repeat(len(self.component_codes), axis=0)
        return np.column_stack([repeated_points, np.tile(self.component_codes, len(points))])

    def check_domain(self, points: FloatArray) -> FloatArray:
        """Return `points`, or raise ValueError if the kernel is undefined at one of them."""
        for leaf in self.leaves:
            check_leaf_domain = leaf.formula.check_domain
            if check_leaf_domain is not None:
                check_leaf_domain(leaf, points, self.schema)
        return points
