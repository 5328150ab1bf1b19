"""Breaks the convention in a library's code, and counts how often `abide check` notices.

Each kind of mutation breaks the convention by its construction, which goes by objdump's listing.
One run changes one instruction in every global function that was clean.
"""

import collections
import json
import pathlib
import random
import re
import shutil
import subprocess
import tempfile

Instruction = collections.namedtuple("Instruction", "offset code text")

X86_POP = re.compile(r"pop +(rbx|rbp|r1[2-5])$")
A64_RESTORE = re.compile(r"ldp\tx(19|2[0-8]), x(2[0-8]), \[sp(, #\d+)?\]$")
A64_NOP = bytes.fromhex("1f2003d5")


def leads_to_return(code, index):
    """Whether a return follows with no other transfer before it."""
    for instruction in code[index + 1:index + 40]:
        if re.match(r"(repz )?ret", instruction.text):
            return True
        if re.match(r"j|call|ud2|leave|(lea|mov) +rsp|b\b|bl|br|cbn?z|tbn?z|mov\tsp",
                    instruction.text):
            break
    return False


def word_changed(instruction, change):
    return change(int.from_bytes(instruction.code, "little")).to_bytes(4, "little")


def drop_restore(code, index):
    text = code[index].text
    if X86_POP.match(text):
        return b"\x90" * len(code[index].code)
    restored = A64_RESTORE.match(text)
    is_changed = restored and re.compile(rf"(mov|add|ldr)\t[xw]{restored[1]},").match
    return A64_NOP if restored and any(is_changed(each.text) for each in code[:index]) else None


def swap_restores(code, index):
    first, second = code[index:index + 2]
    if X86_POP.match(first.text) and X86_POP.match(second.text):
        return second.code + first.code
    if A64_RESTORE.match(first.text):
        return word_changed(first, lambda w: w & ~0x7c1f | (w & 31) << 10 | w >> 10 & 31)
    return None


def change_frame_size(code, index):
    instruction = code[index]
    if re.match(r"add +rsp,0x", instruction.text):
        return instruction.code[:3] + bytes([instruction.code[3] ^ 16]) + instruction.code[4:]
    if re.match(r"add\tsp, sp, #", instruction.text):
        return word_changed(instruction, lambda word: word ^ 16 << 10)
    if re.match(r"ldp\tx29, x30, \[sp\], #", instruction.text):
        return word_changed(instruction, lambda word: word ^ 2 << 15)
    return None


def rename_scratch(code, index):
    """The destination of a move becomes r15 or x28, where the function has no other use for it."""
    instruction = code[index]
    if re.match(r"mov +r(ax|cx|dx|si|di|8|9|10|11),r\w\w$", instruction.text):
        prefix, opcode, operands = instruction.code
        name, changed = "r15", bytes([prefix | 1, opcode, operands | 7]) if opcode == 0x89 else None
    elif re.match(r"mov\t[xw]\d, [xw]\d+$", instruction.text):
        name, changed = "[xw]28", word_changed(instruction, lambda word: word & ~31 | 28)
    else:
        return None
    return None if any(re.search(name, each.text) for each in code) else changed


KINDS = [drop_restore, swap_restores, change_frame_size, rename_scratch]


def output_of(*arguments, **options):
    return subprocess.run(arguments, capture_output=True, text=True, check=False, **options).stdout


def listing(tools, path):
    """Each instruction, with its address and the label that objdump has just given, if any."""
    syntax = ["-Mintel", "--insn-width=15"] if tools.startswith("x86") else []
    name, shift = None, 0
    for line in output_of(f"{tools}objdump", "-dF", *syntax, path).splitlines():
        if label := re.match(r"([0-9a-f]+) <(.*)> \(File Offset: 0x(\w+)\)", line):
            name, shift = label[2], int(label[3], 16) - int(label[1], 16)
        elif match := re.match(r" *([0-9a-f]+):\t([0-9a-f ]+?) *\t(.*)", line):
            address, encoded = int(match[1], 16), bytes.fromhex(match[2])[::1 if syntax else -1]
            yield address, name, Instruction(address + shift, encoded, match[3].strip())
            name = None


def global_functions(tools, path):
    """Each one's instructions, by its address and name."""
    names = set(re.findall(r" T (\S+)", output_of(f"{tools}nm", path)))
    functions, code = {}, []
    for address, name, instruction in listing(tools, path):
        code = [] if name else code
        if name in names:
            functions[address, name] = code
        code.append(instruction)
    return functions


def pointed_functions(tools, path):
    """The same for a stripped x86-64 file: code whose address is taken, to its first exit."""
    lines = list(listing(tools, path))
    taken = {int(match[1], 16) for _, _, instruction in lines
             if (match := re.match(r"lea .*# ([0-9a-f]*0) ", instruction.text))}
    functions, code = {}, []
    for (_, _, before), (address, _, instruction) in zip(lines, lines[1:]):
        if address in taken and re.search(r"nop|xchg +ax,ax|ret|jmp", before.text):
            code = functions[address, hex(address)] = []
        code.append(instruction)
        code = [] if re.match(r"(repz )?ret|jmp", instruction.text) else code
    return functions


def verdicts(abide, paths):
    """The files and addresses on the paths of errors, and those of unanalysed functions."""
    report = json.loads(output_of(abide, "check", "--json", *paths))
    return ({(each["file"], address) for each in report["findings"] if each["severity"] == "error"
             for address in each["path"]},
            {(each["file"], each["address"]) for each in report["unanalysed"]})


def mutate(generator, kind, contents, code):
    """Says whether the function had a place for this kind."""
    sites = [(code[index].offset, changed) for index in range(len(code) - 1)
             if (changed := kind(code, index)) and leads_to_return(code, index)]
    if sites:
        offset, changed = generator.choice(sites)
        contents[offset:offset + len(changed)] = changed
    return bool(sites)


def copy_members(generator, library, count, folder):
    """Some members of an archive, or the whole of a shared library."""
    if not str(library).endswith(".a"):
        return [pathlib.Path(shutil.copy(library, folder))]
    names = sorted(set(output_of("ar", "t", library).split()))
    names = generator.sample(names, min(count, len(names)))
    subprocess.run(["ar", "x", library, *names], cwd=folder, check=True)
    return [pathlib.Path(folder, name) for name in names]


def survey(abide, library, tools, member_count, seed=1):
    """How many mutations were made in some members, and a description of each that was missed.

    `tools` is the prefix of the library's binutils.
    """
    generator, made, missed = random.Random(seed), 0, []
    functions_of = global_functions if str(library).endswith(".a") else pointed_functions
    with tempfile.TemporaryDirectory() as folder:
        members = copy_members(generator, library, member_count, folder)
        listings = {path: (path.read_bytes(), functions_of(tools, path)) for path in members}
        unclean = set.union(*verdicts(abide, members))
        for kind in KINDS:
            mutants = {}
            for path, (original, functions) in listings.items():
                contents = bytearray(original)
                mutants |= {(str(path), address): name
                            for (address, name), code in functions.items()
                            if (str(path), address) not in unclean
                            and mutate(generator, kind, contents, code)}
                path.write_bytes(contents)
            made += len(mutants)
            faulty, unanalysed = verdicts(abide, members)
            missed += [f"{kind.__name__} in {mutants[place]}"
                       + " (unanalysed)" * (place in unanalysed)
                       for place in sorted(mutants.keys() - faulty)]
    return made, missed
