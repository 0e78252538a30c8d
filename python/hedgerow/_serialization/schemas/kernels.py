"""The stored form of kernels."""

from hedgerow._serialization.schemas.definition import ClassSchema, define_public_schema, define_schema


def _define_kernel(location: str, parameters: str = "") -> ClassSchema:
    return define_public_schema(f"kernels.{location}", f"{parameters} variance fixed priors bounds")


SCHEMAS = {
    "Kernel": define_public_schema("kernels._base:Kernel"),
    "Sum": define_public_schema("kernels._base:Sum", "k1 k2"),
    "Product": define_public_schema("kernels._base:Product", "k1 k2"),
    "Constant": _define_kernel("_constant:Constant"),
    "White": _define_kernel("_constant:White"),
    "RBF": _define_kernel("_matern:RBF", "columns length_scale"),
    "OrnsteinUhlenbeck": _define_kernel("_matern:OrnsteinUhlenbeck", "columns length_scale"),
    "Matern": _define_kernel("_matern:Matern", "columns length_scale nu fit_nu"),
    "RationalQuadratic": _define_kernel("_rational_quadratic:RationalQuadratic", "columns length_scale alpha"),
    "Spherical": _define_kernel("_spherical:Spherical", "columns length_scale"),
    "Categorical": _define_kernel("_categorical:Categorical", "columns length_scale"),
    "Periodic": _define_kernel("_periodic:Periodic", "columns length_scale period"),
    "CurlFree": _define_kernel("_vector_fields:CurlFree", "columns length_scale nu"),
    "DivergenceFree": _define_kernel("_vector_fields:DivergenceFree", "columns length_scale nu"),
    "Linear": _define_kernel("_dot_products:Linear", "columns origin"),
    "Polynomial": _define_kernel("_dot_products:Polynomial", "columns origin length_scale offset degree"),
    "NeuralNetwork": _define_kernel("_dot_products:NeuralNetwork", "columns origin length_scale offset depth"),
    "Wiener": _define_kernel("_brownian:Wiener", "columns origin"),
    "BrownianBridge": _define_kernel("_brownian:BrownianBridge", "columns origin end"),
    "FractionalBrownian": _define_kernel("_brownian:FractionalBrownian", "columns origin hurst"),
    "Custom": _define_kernel("_custom:Custom", "columns function parameters"),
    "BatchedKernelFunction": define_schema(
        "kernels._custom:BatchedKernelFunction", "function names=parameter_names are_free=free_mask"
    ),
    "ScikitLearnKernelFunction": define_schema("kernels._convert:ScikitLearnKernelFunction", "kernel"),
    "Program": define_schema(
        "kernels._program:KernelProgram",
        "schema instructions parameters amplitudes=amplitude_indices added_whites=white_noise_indices noise_index "
        "components=component_codes",
    ),
    "Instruction": define_schema("kernels._program:Instruction", "name n_parameters columns settings function"),
    "Parameter": define_schema(
        "kernels._parameters:Parameter",
        "kind value free=is_free columns n_dimensions power=unit_power origins name=argument_name "
        "is_one_of_many=is_per_column title=display_name bounds prior is_held=is_frozen",
    ),
}
