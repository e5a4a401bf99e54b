"""The output specs of TT-NN's element-by-element arithmetic. These take and give specs."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any

from ._calling import also_named, output_spec
from ._spec import TensorSpec

# Without abs, pow and round, so that `import *` leaves Python's own alone.
__all__ = [
    "acos", "acosh", "add", "asin", "asinh", "atan", "atanh", "bias_gelu", "bitwise_and",
    "bitwise_not", "bitwise_or", "bitwise_xor", "cbrt", "ceil", "celu", "cos", "cosh", "deg2rad",
    "digamma", "div", "divide", "elu", "eq", "eqz", "erf", "erfc", "erfinv", "exp", "exp2", "expm1",
    "floor", "frac", "ge", "gelu", "gez", "gt", "gtz", "hardmish", "hardshrink", "hardsigmoid",
    "hardswish", "hardtanh", "i0", "i1", "identity", "isfinite", "isinf", "isnan", "isneginf",
    "isposinf", "ldexp", "le", "leaky_relu", "lez", "log", "log1p", "log2", "log10", "log_sigmoid",
    "logaddexp", "logaddexp2", "logical_and", "logical_not", "logical_or", "logical_xor", "lt",
    "ltz", "maximum", "minimum", "mish", "mul", "multiply", "ne", "neg", "nez", "rad2deg",
    "reciprocal", "relu", "relu6", "rsqrt", "rsub", "selu", "sigmoid", "sign", "signbit", "silu",
    "sin", "sinh", "softplus", "softshrink", "softsign", "sqrt", "square", "squared_difference",
    "sub", "subtract", "swish", "tan", "tanh", "tanhshrink", "trunc", "where", "xlogy",
]  # fmt: skip

Operation = Callable[..., TensorSpec]


def _tensors(*operands: Any) -> list[TensorSpec]:
    return [operand for operand in operands if not isinstance(operand, numbers.Number)]


def _named(name: str, function: Operation) -> Operation:
    function.__name__ = function.__qualname__ = name
    return function


def _unary(name: str) -> Operation:
    def unary(input_tensor: TensorSpec, **options: Any) -> TensorSpec:
        """Returns the input's spec, with another `memory_config` if one is given."""
        return output_spec(name, input_tensor, **options)

    return _named(name, unary)


def _binary(name: str) -> Operation:
    def binary(
        input_tensor_a: TensorSpec | float, input_tensor_b: TensorSpec | float, **options: Any
    ) -> TensorSpec:
        """Returns a spec of the two shapes broadcast together. Either operand may be a number."""
        if options.pop("rounding_mode", None) is not None:
            options.update(rounds=True)
        for operand in input_tensor_a, input_tensor_b:
            if isinstance(operand, numbers.Number):
                options.update(number=operand)
        return output_spec(name, *_tensors(input_tensor_a, input_tensor_b), **options)

    second = dict.fromkeys(["exponent", "input_b", "value"], "input_tensor_b")
    return _named(name, also_named(input_tensor="input_tensor_a", **second)(binary))


def leaky_relu(
    input_tensor: TensorSpec, negative_slope: float = 0.01, **options: Any
) -> TensorSpec:
    """Returns the input's spec, with another `memory_config` if one is given."""
    return output_spec("leaky_relu", input_tensor, **options)


def where(
    predicate: TensorSpec,
    true_value: TensorSpec | float,
    false_value: TensorSpec | float,
    **options: Any,
) -> TensorSpec:
    """Returns a spec of the three shapes broadcast together.

    It has the dtype of the first of the two values that is a tensor.
    """
    return output_spec("where", predicate, *_tensors(true_value, false_value), **options)


abs = _unary("abs")
acos = _unary("acos")
acosh = _unary("acosh")
asin = _unary("asin")
asinh = _unary("asinh")
atan = _unary("atan")
atanh = _unary("atanh")
bitwise_not = _unary("bitwise_not")
cbrt = _unary("cbrt")
ceil = _unary("ceil")
celu = _unary("celu")
cos = _unary("cos")
cosh = _unary("cosh")
deg2rad = _unary("deg2rad")
digamma = _unary("digamma")
elu = _unary("elu")
eqz = _unary("eqz")
erf = _unary("erf")
erfc = _unary("erfc")
erfinv = _unary("erfinv")
exp = _unary("exp")
exp2 = _unary("exp2")
expm1 = _unary("expm1")
floor = _unary("floor")
frac = _unary("frac")
gelu = _unary("gelu")
gez = _unary("gez")
gtz = _unary("gtz")
hardmish = _unary("hardmish")
hardshrink = _unary("hardshrink")
hardsigmoid = _unary("hardsigmoid")
hardswish = _unary("hardswish")
hardtanh = _unary("hardtanh")
i0 = _unary("i0")
i1 = _unary("i1")
identity = _unary("identity")
isfinite = _unary("isfinite")
isinf = _unary("isinf")
isnan = _unary("isnan")
isneginf = _unary("isneginf")
isposinf = _unary("isposinf")
lez = _unary("lez")
log = _unary("log")
log10 = _unary("log10")
log1p = _unary("log1p")
log2 = _unary("log2")
log_sigmoid = _unary("log_sigmoid")
logical_not = _unary("logical_not")
ltz = _unary("ltz")
mish = _unary("mish")
neg = _unary("neg")
nez = _unary("nez")
rad2deg = _unary("rad2deg")
reciprocal = _unary("reciprocal")
relu = _unary("relu")
relu6 = _unary("relu6")
round = _unary("round")
rsqrt = _unary("rsqrt")
selu = _unary("selu")
sigmoid = _unary("sigmoid")
sign = _unary("sign")
signbit = _unary("signbit")
silu = _unary("silu")
sin = _unary("sin")
sinh = _unary("sinh")
softplus = _unary("softplus")
softshrink = _unary("softshrink")
softsign = _unary("softsign")
sqrt = _unary("sqrt")
square = _unary("square")
swish = _unary("swish")
tan = _unary("tan")
tanh = _unary("tanh")
tanhshrink = _unary("tanhshrink")
trunc = _unary("trunc")

add = _binary("add")
bias_gelu = _binary("bias_gelu")
bitwise_and = _binary("bitwise_and")
bitwise_or = _binary("bitwise_or")
bitwise_xor = _binary("bitwise_xor")
div = _binary("div")
divide = _binary("divide")
eq = _binary("eq")
ge = _binary("ge")
gt = _binary("gt")
ldexp = _binary("ldexp")
le = _binary("le")
logaddexp = _binary("logaddexp")
logaddexp2 = _binary("logaddexp2")
logical_and = _binary("logical_and")
logical_or = _binary("logical_or")
logical_xor = _binary("logical_xor")
lt = _binary("lt")
maximum = _binary("maximum")
minimum = _binary("minimum")
mul = _binary("mul")
multiply = _binary("multiply")
ne = _binary("ne")
pow = _binary("pow")
rsub = _binary("rsub")
squared_difference = _binary("squared_difference")
sub = _binary("sub")
subtract = _binary("subtract")
xlogy = _binary("xlogy")
