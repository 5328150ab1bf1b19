"""Random instruction groups, and what GNU as says of them."""

import re

# Each letter in braces is an operand; r, f, p and b are registers from a few of each file.
INSTRUCTIONS = """
add {r} = {r}, {r} | mov {r} = 5 | movl {r} = 0x123456789 | shladd {r} = {r}, 2, {r}
extr.u {r} = {r}, 3, 5 | dep {r} = {r}, {r}, 4, 4 | popcnt {r} = {r} | pmin2 {r} = {r}, {r}
ld8 {r} = [{r}] | ld4 r8 = [r14], {r} | ld8.s r9 = [r33], 8 | ld8.c.nc {r} = [{r}]
ld8.a {r} = [{r}] | st8 [{r}] = {r} | st2 [{r}] = {r}, 2 | lfetch [{r}], {r}
st8.spill [{r}] = {r} | ld8.fill {r} = [{r}] | ldfd {f} = [{r}], 8 | ldfd.c.clr {f} = [{r}]
ldfpd f6, f7 = [{r}] | stfs [{r}] = {f} | xchg8 {r} = [{r}], {r} | fetchadd4.acq {r} = [{r}], 1
cmpxchg8.acq {r} = [{r}], {r}, ar.ccv | chk.s {r}, 9f | chk.s {f}, 9f | chk.a.nc {r}, 9f
cmp.eq {pp} = {r}, {r} | cmp.lt.unc {pp} = 3, {r} | cmp.eq.and {pp} = {r}, {r}
cmp.ne.or {pp} = {r}, {r} | cmp.gt.or.andcm {pp} = r0, {r} | cmp4.eq.and.orcm {pp} = {r}, {r}
tbit.z {pp} = {r}, 3 | tnat.nz.or {pp} = {r} | fcmp.lt.{s} {pp} = {f}, {f} | fclass.m {pp} = {f}, 4
fma.{s} {f} = {f}, {f}, {f} | xma.l {f} = {f}, {f}, {f} | frcpa.{s} {f}, {p} = {f}, {f}
fmerge.s {f} = {f}, {f} | fcvt.fx.{s} {f} = {f} | setf.sig {f} = {r} | getf.d {r} = {f}
fsetc.{s} 0x7f, 0 | fclrf.{s} | fchkf.{s} 9f | mov {r} = pr | mov pr = {r}, 0xc0 | mov pr.rot = 0
mov {b} = {r} | mov {r} = {b} | mov {r} = {a} | mov {a} = {r} | mov {r} = {a} | mov {a} = {r}
mov {r} = ar.bsp | sum 8 | rum 12 | mov {r} = psr.um
br.cond.sptk 9f | br.cond.sptk {b} | br.call.sptk {b} = callee | br.ret.sptk {b}
br.wtop.sptk 9f | br.wexit.sptk 9f | !br.cloop.sptk 9f | !br.ctop.sptk 9f | !br.cexit.sptk 9f
""".strip()

OPERANDS = {
    "r": ["r8", "r9", "r14", "r15", "r16", "r17", "r33", "r42"],
    "f": ["f6", "f7", "f8", "f9", "f33"],
    "p": ["p6", "p7", "p8", "p9", "p17", "p63"],
    "b": ["b0", "b6"],
    "s": ["s0", "s1", "s2"],
    "a": ["ar.lc", "ar.ec", "ar.pfs", "ar.unat", "ar.ccv", "ar.fpsr", "ar.rsc", "ar.rnat",
          "ar.bspstore"],
}


def random_instruction(generator):
    def operand(match):
        if match[1] == "pp":
            return ", ".join(generator.sample(OPERANDS["p"], 2))
        return generator.choice(OPERANDS[match[1]])

    text = generator.choice(re.split(r" \| |\n", INSTRUCTIONS))
    is_predicated = text[0] != "!" and generator.random() < (0.8 if "br." in text else 0.3)
    return re.sub(r"\{(\w+)\}", operand, "({p}) " * is_predicated + text.lstrip("!"))


def random_group(generator):
    return [random_instruction(generator) for _ in range(generator.randint(2, 4))]


def as_functions(groups):
    """Assembly in which group n is all on line n + 2, in the function `f{n}x`."""
    return ".explicit\n" + "".join(
        f".global f{n}x; .proc f{n}x; f{n}x: alloc r2 = ar.pfs, 0, 12, 0, 8 ;; "
        f"{'; '.join(group)} ;; 9: br.ret.sptk b0 ;; .endp f{n}x\n"
        for n, group in enumerate(groups))


def warned_of(warnings, phrase):
    """The numbers of the groups for which the assembler's warnings have this phrase."""
    return {int(line) - 2 for line in re.findall(rf":(\d+): Warning: Use of .*{phrase}", warnings)}
