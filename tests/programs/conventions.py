"""Seeded random calling conventions, as the text of .abi files.

    python3 -m programs.conventions SEED ARCHITECTURE      (from tests/)

They range over all that docs/conventions.md offers to code that calls and returns.
"""

import collections
import random as random_module
import sys

# `integers` and `floats` are dealt out to roles. Compiled code needs the `temporaries`, so those
# are never reserved or pinned, and hold no frame.
Machine = collections.namedtuple("Machine", "integers floats temporaries alignments low_parts")

MACHINES = {
    "x86_64": Machine("rax rcx rdx rbx rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15".split(),
                      [f"xmm{index}" for index in range(16)], [], [8, 16, 16, 32, 64],
                      ["low 8 ", "low 16 "]),
    "aarch64": Machine([f"x{index}" for index in range(30)], [f"v{index}" for index in range(32)],
                       ["x16", "x17"], [16, 16, 32, 64], ["low 8 ", ""]),
}

# `leading` is the number of words that every signature must start with.
Convention = collections.namedtuple("Convention", "text leading")

# Each list is the rules of one section. A word in brackets is there half of the time.
RULES_WITH_ANY_SLOTS = [
    [],
    ["float: float", "any up-to 8 power-of-two: integer", "any: reference"],
    ["float: float [or-next]", "any up-to 24: integer [close]"],
    ["any up-to 32: integer"],
    ["any: homogeneous up-to 4 [close] [or-next]", "any over 16: reference", "any: integer"],
    ["record: stack", "integer: integer", "float: float"],
]
RULES = RULES_WITH_ANY_SLOTS + [
    ["any up-to 16: eightbytes [or-next]", "any up-to 16: integer"],
    ["any up-to 16: eightbytes [close]"],
    ["any up-to 16: flatten [or-next]", "any up-to 32: integer [even]"],
    ["float: float", "any up-to 8 regular: float", "any up-to 16: integer"],
    ["record: homogeneous up-to 3 in-memory", "float: float", "any: integer"],
]
RULES_ON_TO_THE_STACK = ["float: float", "any: integer straddle [even]"]
RULES_WITH_PAIRED_SLOTS = [
    ["float: float mirror", "any up-to 8 power-of-two: integer", "any: reference"],
    ["float: float", "record: homogeneous up-to 4 late", "any up-to 8: integer", "any: reference"],
]

# These send values of one type to both kinds of register, where no va_list can follow them.
MIXING_RULES = {rule for rules in RULES for rule in rules
                if "or-next" in rule or "regular: float" in rule}


class Description:
    def __init__(self, seed, architecture):
        self.random = random_module.Random(seed)
        self.machine = MACHINES[architecture]
        self.lines = [f"architecture {architecture}"]
        self.scratch, self.preserved = {}, {}
        self.busy = set()  # registers that have a job at the call

    def chance(self, share):
        return self.random.random() < share

    def maybe(self, share, line):
        if self.chance(share):
            self.lines.append(line)

    def shuffled(self, items):
        return self.random.sample(items, len(items))

    def take(self, registers, count):
        """Up to `count` of the registers, which then have a job at the call."""
        taken = self.shuffled([each for each in registers if each not in self.busy])[:count]
        self.busy.update(taken)
        return taken

    def lasting(self, registers):
        return [each for each in registers if each not in self.machine.temporaries]

    def deal_roles(self, queue, registers):
        for register in self.take(self.lasting(registers), self.random.choice([0, 0, 1, 3])):
            name = f"value_{register}"
            role = self.random.choice(["reserved", f"pinned constant {name}",
                                       f"pinned threaded {name}"])
            self.lines.append(f"{role} {register}")
        free = self.shuffled([each for each in registers if each not in self.busy])
        count = self.random.choice([0, 2, 5, len(free) - 5, len(free) - 2])
        self.preserved[queue], self.scratch[queue] = free[:count], free[count:]
        part = self.random.choice(self.machine.low_parts) if queue == "float" else ""
        if count:
            self.lines.append(f"preserved {part}{' '.join(free[:count])}")

    def describe_frame(self):
        choice = self.random.choice
        self.lines.append(f"stack align {choice(self.machine.alignments)} "
                          f"red-zone {choice([0, 0, 24, 128])} home {choice([0, 0, 8, 32])}")
        for register in self.take(self.lasting(self.preserved["integer"]), choice([0, 1])):
            self.lines.append(f"frame {register}{choice(['', ' required'])}")
        for register in self.take(self.scratch["integer"], choice([0, 0, 1])):
            self.lines.append(f"static-chain {register}")
        self.maybe(0.3, "private-locals")

    def describe_variadics(self):
        form = self.random.choice(["offsets", "tops"])
        count = self.take(self.scratch["integer"], self.random.choice([0, 1]))
        self.lines.append(" ".join(["variadic", form, *(f"count {each}" for each in count)]))

    def describe_rules(self, queues, rules, otherwise):
        self.lines += [f"  {name} {' '.join(queue) or 'none'}" for name, queue in queues.items()]
        for rule in rules:
            words = [word for word in rule.split() if word[0] != "[" or self.chance(0.5)]
            self.lines.append(f"  pass {' '.join(word.strip('[]') for word in words)}")
        self.lines.append(f"  else {otherwise}")
        self.maybe(0.3, f"  extend {self.random.choice(['4', '8', '8 signed'])}")

    def describe_results(self):
        choice = self.random.choice
        queues = {name: self.shuffled(registers)[:choice([0, 1, 1, 2, 2, 3, 4])]
                  for name, registers in self.scratch.items()}
        self.lines.append("results")
        self.describe_rules(queues, choice(RULES), choice(["reference", "reference", "stack"]))
        where = [f"in {each}" for each in self.take(self.scratch["integer"], choice([0, 0, 1]))]
        returned = choice(["", f" returned {choice(self.scratch['integer'])}"])
        self.lines.append(f"  pointer {choice(where or ['first', 'first', 'on stack'])}{returned}")

    def describe_arguments(self, leading):
        choice = self.random.choice
        slots = choice([None, None, None, "shared", "paired"])
        rules = choice([RULES_ON_TO_THE_STACK] + (RULES_WITH_ANY_SLOTS if slots else RULES) +
                       (RULES_WITH_PAIRED_SLOTS * 2 if slots == "paired" else []))
        is_followable = rules in RULES and not slots and not MIXING_RULES & set(rules)
        if self.chance(0.3) and is_followable and not leading:  # by a va_list
            self.describe_variadics()
        carriers = {name: registers + (self.preserved[name] if self.chance(0.3) else [])
                    for name, registers in self.scratch.items()}
        first = self.take(carriers["integer"], leading)
        queues = {name: self.take(registers, choice([0, 1, 2, 3, 4, 6, 8, 12]))
                  for name, registers in carriers.items()}
        stack = "stack" + choice(["", "", " slot 1", " slot 4", " slot 16", " align slot",
                                  " align members max-align 4"])
        self.lines += ["arguments", *([f"  first {' '.join(first)}"] if first else [])]
        self.describe_rules(queues, rules, stack)
        if slots:
            self.lines.append(f"  slots {slots}")
        else:
            self.maybe(0.15, "  order reverse")
        self.maybe(0.15, "  caller-saves")
        self.maybe(0.3, f"  callee-pops {choice(['arguments', 'arguments', 'result-pointer'])}")
        return len(first)


def generate_convention(seed, architecture, any_signature=True):
    """Without `any_signature`, the convention may insist on leading words."""
    description = Description(seed, architecture)
    description.deal_roles("integer", description.machine.integers)
    description.deal_roles("float", description.machine.floats)
    description.describe_frame()
    description.describe_results()
    leading = description.random.choice([0, 0, 0, 0, 1, 2])
    leading = description.describe_arguments(0 if any_signature else leading)
    return Convention("\n".join(description.lines) + "\n", leading)


if __name__ == "__main__":
    print(generate_convention(int(sys.argv[1]), sys.argv[2]).text, end="")
