"""Seeded random libraries: functions that use every byte of their arguments and fill their results.

A library has its IL, a C header, and for each function one call with the result that it must give.
"""

import collections
import dataclasses
import random as random_module

Scalar = collections.namedtuple("Scalar", "c il letter size")

SCALARS = [Scalar("signed char", "sb", "b", 1), Scalar("unsigned char", "ub", "b", 1),
           Scalar("short", "sh", "h", 2), Scalar("unsigned short", "uh", "h", 2),
           Scalar("int", "w", "w", 4), Scalar("long long", "l", "l", 8),
           Scalar("float", "s", "s", 4), Scalar("double", "d", "d", 8)]
INT, WORD, FLOAT, DOUBLE = SCALARS[4:]

# `fields` pairs each scalar with its offset. A scalar is its own only field.
Type = collections.namedtuple("Type", "c il size fields")

# Results are below this, so that every scalar holds them exactly.
MODULUS = 101


def scalar_type(scalar):
    return Type(scalar.c, scalar.il, scalar.size, ((scalar, 0),))


def is_record(given):
    return given.il[0] == ":"


def class_of(scalar):
    return scalar.letter if scalar.size >= 4 else "w"


def spell(given, values):
    """As C and `abide call` do."""
    text = ", ".join(map(str, values))
    return f"{{{text}}}" if is_record(given) else text


def make_record(random, name):
    choices = random.choice([SCALARS, SCALARS, [FLOAT], [DOUBLE], [WORD], [INT, FLOAT, DOUBLE]])
    fields, size = [], 0
    for scalar in random.choices(choices, k=random.choice([1, 2, 2, 3, 4, 6])):
        size += -size % scalar.size
        fields.append((scalar, size))
        size += scalar.size
    size += -size % max(scalar.size for scalar, _ in fields)
    return Type(f"struct {name}", f":{name}", size, tuple(fields))


def make_value(random, scalar):
    bits = min(8 * scalar.size, 20 if scalar.letter in "sd" else 40)
    low = 0 if scalar.il[0] == "u" else -2 ** (bits - 1)
    return random.randrange(low, low + 2 ** bits)


def widening(scalar):
    """The instruction that makes an `l` of a scalar."""
    return {"w": "extsw", "l": "copy", "s": "stosi", "d": "dtosi"}.get(scalar.il, f"ext{scalar.il}")


@dataclasses.dataclass
class Function:
    name: str
    params: list
    result: Type
    arguments: list  # for each parameter, the values of its fields

    def declaration(self, name=None):
        params = ", ".join(f"{param.c} p{index}" for index, param in enumerate(self.params))
        return f"{self.result.c} {name or self.name}({params or 'void'});\n"

    def expected(self):
        total = 1
        for values in self.arguments:
            for value in values:
                total = (total * 31 + value) % 2 ** 64
        return [total * (index + 1) % 2 ** 64 % MODULUS for index in range(len(self.result.fields))]

    def il_sum(self):
        for index, param in enumerate(self.params):
            for scalar, offset in param.fields:
                value = f"%p{index}"
                if is_record(param):
                    yield f"%at =l add {value}, {offset}"
                    value = f"%field{class_of(scalar)}"
                    yield f"{value} ={class_of(scalar)} load{scalar.il} %at"
                yield from [f"%wide =l {widening(scalar)} {value}", "%sum =l mul %sum, 31",
                            "%sum =l add %sum, %wide"]

    def il_result(self):
        for index, (scalar, offset) in enumerate(self.result.fields):
            kind = class_of(scalar)
            yield from [f"%part =l mul %sum, {index + 1}", f"%part =l urem %part, {MODULUS}",
                        f"%out{kind} ={kind} {'sltof' if kind in 'sd' else 'copy'} %part"]
            if is_record(self.result):
                yield from [f"%at =l add %space, {offset}", f"store{scalar.letter} %out{kind}, %at"]
        yield "ret %space" if is_record(self.result) else f"ret %out{kind}"

    def il(self):
        params = ", ".join(f"{param.il} %p{index}" for index, param in enumerate(self.params))
        body = [f"%space =l alloc8 {self.result.size}", "%sum =l copy 1", *self.il_sum(),
                *self.il_result()]
        return (f"export function {self.result.il} ${self.name}({params}) {{\n@start\n" +
                "".join(f"\t{line}\n" for line in body) + "}\n")

    def c_call(self, name):
        """A statement that calls the function by that name, and prints the result's fields."""
        arguments = ", ".join(f"({param.c}){spell(param, values)}"
                              for param, values in zip(self.params, self.arguments))
        fields = ([f"r.m{index}" for index in range(len(self.result.fields))]
                  if is_record(self.result) else ["r"])
        pattern = spell(self.result, ["%d"] * len(fields))
        return (f"{{ {self.declaration(name)} {self.result.c} r = {name}({arguments});\n"
                f'  printf("{self.name} {pattern}\\n", (int){", (int)".join(fields)}); }}\n')


Library = collections.namedtuple("Library", "functions il header")


def generate_library(seed, leading=0, function_count=6):
    """Each function starts with `leading` words."""
    random = random_module.Random(seed)
    records = [make_record(random, f"r{index}") for index in range(4)]
    types = [scalar_type(each) for each in SCALARS + [WORD, WORD, DOUBLE]]
    functions = []
    for index in range(function_count):
        usable = types + records * random.choice([0, 1, 3])
        params = [scalar_type(WORD)] * leading + random.choices(
            usable, k=random.choice([0, 1, 2, 3, 5, 9, 14]))
        arguments = [[make_value(random, scalar) for scalar, _ in each.fields] for each in params]
        functions.append(Function(f"f{index}", params, random.choice(usable), arguments))
    il = [f"type {each.il} = {{ {', '.join(scalar.letter for scalar, _ in each.fields)} }}\n"
          for each in records]
    header = [f"{each.c} {{ " + "".join(f"{scalar.c} m{index}; " for index, (scalar, _)
                                        in enumerate(each.fields)) + "};\n" for each in records]
    return Library(functions, "".join(il + [each.il() for each in functions]),
                   "".join(header + [each.declaration() for each in functions]))
