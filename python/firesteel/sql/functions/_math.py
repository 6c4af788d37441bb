"""Functions of numbers."""

from firesteel.sql.column import Column, ColumnOrName, _call, _of_columns, _reference


def _of_numbers(name: str, *args: "Column | str | float | None") -> Column:
    """A string names a column, a number stands for itself, and None is left out."""
    given = (arg for arg in args if arg is not None)
    return _call(name, *(Column(_reference(arg)) if isinstance(arg, str) else arg for arg in given))


def abs(col: ColumnOrName) -> Column:
    return _of_columns("abs", col)


def negative(col: ColumnOrName) -> Column:
    return _of_columns("negative", col)


def positive(col: ColumnOrName) -> Column:
    return _of_columns("positive", col)


def sign(col: ColumnOrName) -> Column:
    return _of_columns("sign", col)


def signum(col: ColumnOrName) -> Column:
    return _of_columns("signum", col)


def sqrt(col: ColumnOrName) -> Column:
    return _of_columns("sqrt", col)


def cbrt(col: ColumnOrName) -> Column:
    return _of_columns("cbrt", col)


def exp(col: ColumnOrName) -> Column:
    return _of_columns("exp", col)


def expm1(col: ColumnOrName) -> Column:
    return _of_columns("expm1", col)


def ln(col: ColumnOrName) -> Column:
    return _of_columns("ln", col)


def log10(col: ColumnOrName) -> Column:
    return _of_columns("log10", col)


def log1p(col: ColumnOrName) -> Column:
    return _of_columns("log1p", col)


def log2(col: ColumnOrName) -> Column:
    return _of_columns("log2", col)


def factorial(col: ColumnOrName) -> Column:
    return _of_columns("factorial", col)


def rint(col: ColumnOrName) -> Column:
    return _of_columns("rint", col)


def e() -> Column:
    return _call("e")


def pi() -> Column:
    return _call("pi")


def log(arg1: "Column | str | float", arg2: "Column | str | None" = None) -> Column:
    """The natural logarithm of `arg1`, or that of `arg2` to the base `arg1`."""
    return _of_numbers("ln", arg1) if arg2 is None else _of_numbers("log", arg1, arg2)


def pow(col1: "Column | str | float", col2: "Column | str | float") -> Column:
    return _of_numbers("power", col1, col2)


def atan2(col1: "Column | str | float", col2: "Column | str | float") -> Column:
    return _of_numbers("atan2", col1, col2)


def hypot(col1: "Column | str | float", col2: "Column | str | float") -> Column:
    return _of_numbers("hypot", col1, col2)


def pmod(dividend: "Column | str | float", divisor: "Column | str | float") -> Column:
    """The remainder, which is negative only if the divisor is."""
    return _of_numbers("pmod", dividend, divisor)


def sin(col: ColumnOrName) -> Column:
    return _of_columns("sin", col)


def cos(col: ColumnOrName) -> Column:
    return _of_columns("cos", col)


def tan(col: ColumnOrName) -> Column:
    return _of_columns("tan", col)


def cot(col: ColumnOrName) -> Column:
    return _of_columns("cot", col)


def sec(col: ColumnOrName) -> Column:
    return _of_columns("sec", col)


def csc(col: ColumnOrName) -> Column:
    return _of_columns("csc", col)


def asin(col: ColumnOrName) -> Column:
    return _of_columns("asin", col)


def acos(col: ColumnOrName) -> Column:
    return _of_columns("acos", col)


def atan(col: ColumnOrName) -> Column:
    return _of_columns("atan", col)


def sinh(col: ColumnOrName) -> Column:
    return _of_columns("sinh", col)


def cosh(col: ColumnOrName) -> Column:
    return _of_columns("cosh", col)


def tanh(col: ColumnOrName) -> Column:
    return _of_columns("tanh", col)


def asinh(col: ColumnOrName) -> Column:
    return _of_columns("asinh", col)


def acosh(col: ColumnOrName) -> Column:
    return _of_columns("acosh", col)


def atanh(col: ColumnOrName) -> Column:
    return _of_columns("atanh", col)


def degrees(col: ColumnOrName) -> Column:
    return _of_columns("degrees", col)


def radians(col: ColumnOrName) -> Column:
    return _of_columns("radians", col)


def round(col: ColumnOrName, scale: Column | int | None = None) -> Column:
    """Halves go away from zero."""
    return _of_numbers("round", col, scale)


def bround(col: ColumnOrName, scale: Column | int | None = None) -> Column:
    """Halves go to the even neighbour."""
    return _of_numbers("bround", col, scale)


def ceil(col: ColumnOrName, scale: Column | int | None = None) -> Column:
    return _of_numbers("ceil", col, scale)


def ceiling(col: ColumnOrName, scale: Column | int | None = None) -> Column:
    return _of_numbers("ceiling", col, scale)


def floor(col: ColumnOrName, scale: Column | int | None = None) -> Column:
    return _of_numbers("floor", col, scale)


def try_add(left: ColumnOrName, right: ColumnOrName) -> Column:
    return _of_columns("try_add", left, right)


def try_subtract(left: ColumnOrName, right: ColumnOrName) -> Column:
    return _of_columns("try_subtract", left, right)


def try_multiply(left: ColumnOrName, right: ColumnOrName) -> Column:
    return _of_columns("try_multiply", left, right)


def try_divide(left: ColumnOrName, right: ColumnOrName) -> Column:
    return _of_columns("try_divide", left, right)


def try_mod(left: ColumnOrName, right: ColumnOrName) -> Column:
    return _of_columns("try_mod", left, right)


def width_bucket(
    v: ColumnOrName, min: ColumnOrName, max: ColumnOrName, numBucket: "Column | str | int"
) -> Column:
    return _of_numbers("width_bucket", v, min, max, numBucket)


def bin(col: ColumnOrName) -> Column:
    return _of_columns("bin", col)


def conv(col: ColumnOrName, fromBase: int, toBase: int) -> Column:
    return _of_numbers("conv", col, fromBase, toBase)


def bitwise_not(col: ColumnOrName) -> Column:
    return _of_columns("~", col)


def bit_count(col: ColumnOrName) -> Column:
    return _of_columns("bit_count", col)


def bitmap_bit_position(col: ColumnOrName) -> Column:
    return _of_columns("bitmap_bit_position", col)


def bitmap_bucket_number(col: ColumnOrName) -> Column:
    return _of_columns("bitmap_bucket_number", col)


def bitmap_count(col: ColumnOrName) -> Column:
    return _of_columns("bitmap_count", col)


def bit_get(col: ColumnOrName, pos: ColumnOrName) -> Column:
    return _of_columns("bit_get", col, pos)


def getbit(col: ColumnOrName, pos: ColumnOrName) -> Column:
    return _of_columns("getbit", col, pos)


def shiftleft(col: ColumnOrName, numBits: int) -> Column:
    return _of_numbers("shiftleft", col, numBits)


def shiftright(col: ColumnOrName, numBits: int) -> Column:
    return _of_numbers("shiftright", col, numBits)


def shiftrightunsigned(col: ColumnOrName, numBits: int) -> Column:
    return _of_numbers("shiftrightunsigned", col, numBits)


def hash(*cols: ColumnOrName) -> Column:
    return _of_columns("hash", *cols)


def xxhash64(*cols: ColumnOrName) -> Column:
    return _of_columns("xxhash64", *cols)


negate = negative
power = pow
toDegrees = degrees
toRadians = radians
bitwiseNOT = bitwise_not
shiftLeft = shiftleft
shiftRight = shiftright
shiftRightUnsigned = shiftrightunsigned
